# Code loading.

const PkgId = Base.PkgId

@static if VERSION >= v"1.12-"
    const find_and_load = Base.__require_prelocked
    claim_load(load, ::PkgId) = load()
else
    const find_and_load = Base._require
    function claim_load(load, id::PkgId)
        loaded = Base.start_loading(id)
        loaded === nothing || return loaded
        try
            loaded = load()
        finally
            Base.end_loading(id, loaded)
        end
    end
end

include_plainly(mod::Module, text::String, file::String) = latest(
    invoke, include_string, Tuple{Function,Module,AbstractString,AbstractString}, identity, mod, text, file,
)

"Base loads packages in a fixed world, from before the worker's hook."
take_over_loading() = Base._require_world_age[] = WORKER_WORLD[]

"Evaluates a package's entry file as its root module. The caller holds the loading lock."
function load_from_source(id::PkgId, path::String)
    set_uuid(uuid) = ccall(:jl_set_module_uuid, Cvoid, (Any, NTuple{2,UInt64}), Base.__toplevel__, uuid)
    return claim_load(id) do
        Base.set_pkgorigin_version_path(id, path)
        outer = ccall(:jl_module_uuid, NTuple{2,UInt64}, (Any,), Base.__toplevel__)
        set_uuid(convert(NTuple{2,UInt64}, something(id.uuid, Base.UUID(0))))
        unlock(Base.require_lock)
        try
            Base.include(Base.__toplevel__, path)
        finally
            lock(Base.require_lock)
            set_uuid(outer)
        end
        get(Base.loaded_modules, id, nothing)
    end
end

is_package_root(mod::Module) = parentmodule(mod) === mod
loaded_packages() = Base.loaded_modules
require_package(id::PkgId) = Base.require(id)

"The packages whose loading brings in the extension `id`; none if it is no extension."
function extension_sources(id::PkgId)
    sources = get(Base.EXT_PRIMED, id, PkgId[])
    return sources isa PkgId ? PkgId[sources] : sources
end

"Runs `load`, and adds to `paths` each file that it includes or declares as a dependency."
function noting_dependencies(load, paths::Set{String})
    was_tracking, start = Base._track_dependencies[], length(Base._require_dependencies)
    Base._track_dependencies[] = true
    try
        return load()
    finally
        Base._track_dependencies[] = was_tracking
        for entry in splice!(Base._require_dependencies, start+1:length(Base._require_dependencies))
            startswith(entry[2]::String, '\0') || push!(paths, entry[2])  # "\0" marks a package
        end
    end
end

const NO_OUTPUT = "/dev/null"

option(::Type{T}, name::Symbol) where {T} = Ptr{T}(
    cglobal(:jl_options) + fieldoffset(Base.JLOptions, Base.fieldindex(Base.JLOptions, name)),
)

"""
Runs `f` with Julia believing, or not, that it writes an image. If it does, it refuses what
precompilation refuses, such as `eval` into a closed module.
"""
function as_precompiling(f, precompiling::Bool)
    options = (option(Int8, :incremental), option(Ptr{UInt8}, :outputji), option(Ptr{UInt8}, :outputo))
    before = map(unsafe_load, options)
    map(unsafe_store!, options, (precompiling, precompiling ? pointer(NO_OUTPUT) : C_NULL, C_NULL))
    try
        return f()
    finally
        map(unsafe_store!, options, before)
    end
end

"Whether Julia would answer this exception by loading the package without an image."
declines_precompilation(exception) = Base.precompilableerror(exception)::Bool

"The first syntax error in a parsed file, as `(; message, line, column)`, or `nothing`."
function syntax_error(ex)
    Meta.isexpr(ex, (:error, :incomplete)) || return nothing
    detail = ex.args[1].detail
    diagnostic = first(d for d in detail.diagnostics if d.level === :error)
    line, column = Base.JuliaSyntax.source_location(detail.source, diagnostic.first_byte)
    return (; message = String(diagnostic.message), line = Int(line), column = Int(column))
end

"The table in a TOML file, or an empty one if it does not parse."
function read_toml(path::String)
    Parser = Base.TOML.Parser isa UnionAll ? Base.TOML.Parser{nothing} : Base.TOML.Parser
    table = Base.TOML.tryparse(Parser(read(path, String)))
    return table isa Dict{String,Any} ? table : Dict{String,Any}()
end

checksum(text::String) = Base._crc32c(text)

"Compiles the parts of Base's loading that the worker's hooks invalidate."
function precompile_loading()
    precompile(Base.require, (Module, Symbol))
    precompile(Base.__require, (Module, Symbol))
    precompile(Base.require, (PkgId,))
    for env in (String, Nothing)
        precompile(Base._require_prelocked, (PkgId, env))
        precompile(Base.__require_prelocked, (PkgId, env))
        precompile(find_and_load, (PkgId, env))
    end
    precompile(Base.run_package_callbacks, (PkgId,))
    precompile(Base.include, (Module, String))
    precompile(Base._include, (typeof(identity), Module, String))
    precompile(Main.include, (String,))
    return
end
