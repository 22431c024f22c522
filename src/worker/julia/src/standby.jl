# What one worker can do for the next: dependencies to load, and code to compile, before it is needed.

Base.@kwdef mutable struct Hints
    "Test files with a loop that is too hot to interpret."
    const hot_files::Set{String} = Set()
    "Packages that Julia would refuse to precompile, for the next load only."
    const plain::Set{String} = Set()
    const next_plain::Set{String} = Set()
    "What another worker compiled and this one has not, as `precompile` statements."
    const traced::Vector{String} = []
    "A test could tell that the package's code was compiled ahead."
    counts_allocations::Bool = false
end

global HINTS::Hints = Hints()

"Imports that came before any test and any change to the environment, so they can come earlier still."
function early_imports()
    imports = Any[]
    for (name, known) in SUITE.first_imports
        known.late || !isempty(known.environment) || known.run != RUN.number ||
            push!(imports, (; name, packages = Any[(string(id.uuid), id.name) for id in known.packages if is_preloadable(id)]))
    end
    return imports
end

is_preloadable(id::PkgId) = isempty(extension_sources(id)) && !is_from_source(id, "")
forget_early_loads() = empty!(SUITE.first_imports)

hints() = (;
    imports = early_imports(), hot_files = collect(HINTS.hot_files), plain = collect(HINTS.next_plain), HINTS.counts_allocations,
)

function take_hints(hints)
    hints isa Object || return
    union!(HINTS.hot_files, strings(hints["hot_files"]))
    union!(empty!(HINTS.plain), strings(hints["plain"]))
    hints["counts_allocations"]::Bool && empty!(HINTS.traced)
end

function reload_plainly(id::PkgId, place::String)
    push!(union!(HINTS.next_plain, HINTS.plain), string(id))
    stale("$(id.name) cannot be precompiled, so it is loaded as it is ($place)")
end

function prepare_standby(command::Object)
    hints, trace = command["hints"], command["trace"]
    trace isa String && isfile(trace) && append!(HINTS.traced, filter!(line -> !occursin("Main.", line), readlines(trace)))
    for known in (hints isa Object ? hints["imports"] : ())
        packages = PkgId[PkgId(Base.UUID(uuid::String), name::String) for (uuid, name) in known["packages"]]
        isempty(packages) && continue
        has_command() && return
        foreach(require_package, packages)
        SUITE.first_imports[known["name"]] = FirstImport(packages, String[], false, 0)
    end
    read_debug_information()
    modules = filter!(((name, _),) -> String(name) != SETUP.name, traceable_modules())
    filter!(line -> has_command() || !compile_traced(line, modules), HINTS.traced)
end

"The first backtrace takes long, and should not be that of a failing test."
read_debug_information() = stacktrace()

traceable_modules() = Dict{Symbol,Module}(nameof(mod) => mod for mod in values(loaded_packages()) if mod !== Main)

"Evaluates a traced statement among `modules`, and returns whether it names nothing else."
function compile_traced(line::String, modules::Dict{Symbol,Module})
    function bound(ex)
        isexpr(ex, :., 2) && ex.args[1] isa Symbol && return Expr(:., modules[ex.args[1]], ex.args[2])
        return ex isa Expr ? map_args(bound, ex) : ex
    end
    try
        Core.eval(Base, bound(Meta.parse(line)))
        return true
    catch
        return false  # it names a package that is not loaded, or a type that does not print as code
    end
end

"Compiles what had to wait for the package. Independent units are left out: other workers may get them."
function compile_traced_alongside()
    RECOMPILER.task === nothing && RUN.number == 1 && RUN.batches == 0 && !isempty(PACKAGES.modules) || return
    modules = traceable_modules()
    compile(index::Int) = RUN.batches == 0 && compile_traced(HINTS.traced[index], modules) && (HINTS.traced[index] = "")
    alongside(compile, collect(Any, findall(!isempty, HINTS.traced)))
end
