# Lets `Pkg.test` build the test environment of the package at ARGS[1], and stops it before it
# compiles or runs anything. Writes `report.toml` into ARGS[2], or else `error.txt`.
module Resolver

# Everything here runs once, and Pkg itself comes compiled.
Base.Experimental.@compiler_options compile=min optimize=0 infer=false

"@" in LOAD_PATH || pushfirst!(LOAD_PATH, "@")
"@stdlib" in LOAD_PATH || push!(LOAD_PATH, "@stdlib")
const Pkg = Base.require(Base.PkgId(Base.UUID("44cfe95a-1eb2-52ea-b672-e2afdf69b78f"), "Pkg"))
const TOML = Pkg.TOML
const Table = Dict{String,Any}
const ARTIFACT_NAMES = ("JuliaArtifacts.toml", "Artifacts.toml")
const COMPILE_MIN = Int8(3)

# Carries the environment out of `Pkg.test`.
struct Captured <: Exception
    report::Table
end

function main(root::String, scratch::String)
    try
        Base.set_active_project(Pkg.Types.projectfile_path(root))
        needs_only_stdlibs(root) && take_shortcuts()
        report = with_some_registry(() -> test_environment(root), scratch)
        report["surroundings"] = surroundings()
        report["installations"] = installations()
        open(io -> TOML.print(io, report), joinpath(scratch, "report.toml"), "w")
    catch error
        write(joinpath(scratch, "error.txt"), sprint(showerror, error))
        exit(1)
    end
end

function needs_only_stdlibs(root::String)
    env = Pkg.Types.EnvCache()
    projects = Any[env.project, Pkg.Types.read_project(Pkg.Types.projectfile_path(joinpath(root, "test")))]
    hasproperty(env, :workspace) && append!(projects, values(env.workspace))
    for project in projects, table in (project.deps, project.weakdeps, project.extras)
        for uuid in values(table)
            uuid == env.project.uuid || Pkg.Types.is_stdlib(uuid) || return false
        end
    end
    return !any(name -> isfile(root, name), ARTIFACT_NAMES)
end

# With nothing to choose or download, Pkg needs no network, and three quarters of its time would go
# into compiling itself. Otherwise the compiler stays on, since Pkg hashes what it downloads.
function take_shortcuts()
    Pkg.offline(true)
    offset = fieldoffset(Base.JLOptions, Base.fieldindex(Base.JLOptions, :compile_enabled))
    unsafe_store!(cglobal(:jl_options, Int8) + offset, COMPILE_MIN)
end

# Where no registry is installed, Pkg downloads one before all else. A package that needs only
# standard libraries can do without, so an empty one is tried first.
function with_some_registry(f, scratch::String)
    isempty(Pkg.Registry.reachable_registries()) || return f()
    depot = joinpath(scratch, "depot")
    write(
        joinpath(mkpath(joinpath(depot, "registries", "Empty")), "Registry.toml"),
        "name = \"Empty\"\nuuid = \"0d1f7c52-6b0e-4a53-9d55-3f1c2a7e8b90\"\n[packages]\n",
    )
    push!(DEPOT_PATH, depot)
    try
        return f()
    catch error
        Pkg.OFFLINE_MODE[] && rethrow()
        error isa Union{Pkg.Types.PkgError,Pkg.Resolve.ResolverError} || rethrow()
    finally
        pop!(DEPOT_PATH)
    end
    return f()
end

function test_environment(root::String)
    Base.set_active_project(Pkg.Types.projectfile_path(root))
    env = Pkg.Types.EnvCache()
    test = joinpath(root, "test")
    if hasproperty(env, :workspace) && any(file -> dirname(file) == test, keys(env.workspace))
        return workspace_environment(env, test)
    end
    try
        Pkg.test(; test_fn = () -> throw(Captured(capture(Pkg.Types.EnvCache()))))
    catch error
        error isa Captured ? (return error.report) : rethrow()
    end
    Base.error("Pkg.test ended without building a test environment")
end

# For a test project in the workspace, `Pkg.test` builds no sandbox and calls no hook: it only
# instantiates. The project is made to stand alone, with what it would inherit from its parents.
function workspace_environment(env, test::String)
    Pkg.instantiate(; allow_autoprecomp = false)
    Base.set_active_project(Pkg.Types.projectfile_path(test))
    Pkg.instantiate(; allow_autoprecomp = false)
    test_env = Pkg.Types.EnvCache()
    # The manifest is the whole workspace's, and what the tests cannot load is not installed.
    loadable = Set{Base.UUID}(values(test_env.project.deps))
    test_env.pkg === nothing || push!(loadable, test_env.pkg.uuid)
    Pkg.Operations.prune_manifest(test_env.manifest, loadable)
    report = Pkg.Operations.with_temp_env(() -> capture(test_env), test)

    project = report["project"]["table"]
    delete!(project, "workspace")
    # Julia finds a package's preferences by the name that the project gives its UUID.
    extras = get!(Table, project, "extras")
    for parent in values(test_env.workspace)
        parent.uuid === nothing || get!(extras, parent.name, string(parent.uuid))
        for (name, uuid) in merge(parent.deps, parent.extras)
            get!(extras, name, string(uuid))
        end
    end
    if test_env.pkg !== nothing
        get!(project["deps"], pop!(project, "name"), pop!(project, "uuid"))
    end
    return report
end

# Describes `env`, which must be the only environment on the load path.
function capture(env)
    file(path) = Table("dir" => dirname(path), "table" => TOML.parsefile(path))
    graph = [describe(uuid, entry, env) for (uuid, entry) in env.manifest]
    return Table(
        "project" => file(env.project_file),
        "manifest" => file(env.manifest_file),
        "preferences" => sprint(TOML.print, Base.get_preferences()),
        "graph" => graph,
        "artifacts" => String[path for package in graph for path in artifacts(package)],
    )
end

function describe(uuid::Base.UUID, entry, env)
    tracking, dir = if entry.path !== nothing
        "path", normpath(dirname(env.manifest_file), entry.path)
    elseif entry.tree_hash !== nothing
        "installed", Pkg.Operations.find_installed(entry.name, uuid, entry.tree_hash)
    else
        "stdlib", joinpath(Sys.STDLIB, entry.name)
    end
    return Table(
        "name" => entry.name,
        "uuid" => string(uuid),
        "deps" => String[string(dependency) for dependency in values(entry.deps)],
        "tracking" => tracking,
        "dir" => dir,
    )
end

# Where the package's artifacts would be, for any platform.
function artifacts(package::Table)
    paths = String[]
    package["tracking"] == "stdlib" && return paths
    for name in ARTIFACT_NAMES
        file = joinpath(package["dir"], name)
        isfile(file) || continue
        for builds in values(TOML.parsefile(file)), build in vcat(builds)
            haskey(build, "git-tree-sha1") || continue
            push!(paths, Pkg.Artifacts.artifact_path(Base.SHA1(build["git-tree-sha1"])))
        end
    end
    return paths
end

# The files outside the package that had a say: other environments' preferences, and registries.
function surroundings()
    files = String[]
    for entry in LOAD_PATH
        project = entry in ("@", "@stdlib") ? nothing : Base.load_path_expand(entry)
        project === nothing && continue
        dir = isdir(project) ? project : dirname(project)
        append!(files, joinpath(dir, name) for name in (Base.project_names..., Base.preferences_names...))
    end
    for registry in Pkg.Registry.reachable_registries()
        # A packed registry is a small file that names its tree; the others are directories.
        push!(files, registry.path)
        append!(files, joinpath(registry.path, name) for name in (".tree_info.toml", ".git/logs/HEAD"))
    end
    return files
end

# Where Julia and Pkg keep their own files. Either may share its top directory with the user's.
function installations()
    julia = ("bin", "etc", "include", "lib", "lib64", "libexec", "share")
    depot = ("artifacts", "clones", "compiled", "juliaup", "logs", "packages", "registries", "scratchspaces")
    real(dir) = isdir(dir) ? realpath(dir) : dir
    dirs = [(dirname(Sys.BINDIR), julia); [(abspath(dir), depot) for dir in DEPOT_PATH]]
    return unique!(String[joinpath(spell(dir), name) for (dir, names) in dirs for name in names for spell in (identity, real)])
end

main(ARGS[1], ARGS[2])

end
