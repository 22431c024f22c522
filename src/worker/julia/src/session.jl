# The worker's state from one command to the next.

"What revloop tells a worker once."
Base.@kwdef struct Setup
    root::String = ""
    name::String = ""
    uuid::String = ""
    from_source::Set{String} = Set()
    args::Vector{String} = []
    files_suite::Bool = false
    init_worker::Union{String,Nothing} = nothing
    before_unit::Union{String,Nothing} = nothing
    coverage::Union{String,Nothing} = nothing
end

Base.@kwdef mutable struct Worker
    "The task that runs the suite; `nothing` until the worker has started."
    task::Union{Task,Nothing} = nothing
    stdout::IO = devnull
    stderr::IO = devnull
    "What `Main` held before any test."
    main_names::Set{Symbol} = Set()
    "The shared libraries that Julia started with."
    const libraries::Set{String} = Set(Base.Libc.Libdl.dllist())
    "Changes that have not been applied yet."
    const changed::Set{String} = Set()
    spent::Union{String,Nothing} = nothing
    "The heap's size after the last collection between runs."
    heap_at_rest::Int = heap_bytes()
end

Base.@kwdef mutable struct Run
    const number::Int = 0
    const is_lead::Bool = true
    const started::Float64 = time()
    "The world in which the tests began."
    world::UInt = 0
    const units::Vector{OpenUnit} = []
    const ids::Dict{String,Int} = Dict()
    const executing::Vector{TestCode} = []
    const claims::IdDict{DefaultTestSet,Claim} = IdDict()
    const described::IdDict{Any,Failure} = IdDict()
    "The functions that this run's patch defined."
    const edited::Set{Symbol} = Set()
    "The files that changed since the run before."
    const changed::Set{String} = Set()
    "For each import that a runner makes for its units, what it threw, or `nothing`."
    const default_imports::Dict{String,Any} = Dict()
    "The code of the independent units that did not come to their end on this worker."
    const blocks_not_run::Vector{Block} = []
    batches::Int = 0
    has_taken_units::Bool = false
    last_outermost::Union{DefaultTestSet,Nothing} = nothing
    last_bare_problem::Union{Problem,Nothing} = nothing
    "The comparison that has just failed, with its values, until Test has recorded it."
    comparison::Union{Expr,Nothing} = nothing
    "Whether the outermost testset had drawn random numbers when a testset began or a test failed."
    has_drawn::Bool = false
    "An exception that a unit has counted, on its way up."
    counted_exception::Any = nothing
    syntax_error::Union{SyntaxError,Nothing} = nothing
    packages_before_import::Set{PkgId} = Set()
    muted_pieces::Int = 0
    workloads_done::Int = 0
    "No unit was left out, and the script came to its end."
    is_whole::Bool = true
    "The last count of allocations may have included the compiler's."
    has_counted_compiler::Bool = false
    has_tested::Bool = false
    has_run_suite::Bool = false
    failed_to_load::Bool = false
end

global SETUP::Setup = Setup()
global WORKER::Worker = Worker()
global RUN::Run = Run()

"Whether this is the task that the worker runs the suite on."
is_serving() = current_task() === WORKER.task
is_running() = !isempty(RUN.units)
measures_coverage() = SETUP.coverage !== nothing

relative(path::String) = startswith(path, SETUP.root * "/") ? path[ncodeunits(SETUP.root)+2:end] : path

"Gives the run up, because this worker can no longer do what a fresh process would."
function stale(reason::String; voids_results::Bool = false, voids_standbys::Bool = false)
    voids_standbys && forget_early_loads()
    give_up(reason, hints(), voids_results, voids_standbys)
end

report_read(path::String, text::Union{String,Nothing}) =
    send((; type = :read, files = Any[(; path, crc32c = text === nothing ? nothing : checksum(text))]))

function note_failed_load(id::PkgId)
    RUN.failed_to_load = true
    spend("$(id.name) failed to load")
end

"Every `include` on the suite's task comes through here."
function include_file(mod::Module, text::String, file::String)
    PACKAGES.patching && stale("the edit includes $(relative(file))")
    isempty(PACKAGES.loading) && is_running() && return include_test_file(mod, text, file)
    is_tracked = !isempty(PACKAGES.loading) && PACKAGES.loading[end].from_source
    return is_tracked ? load_file(PACKAGES.loading[end], mod, text, file) : include_plainly(mod, text, file)
end

"Configured code is test code, so that what it defines is kept and undone like the rest."
function run_configured(code::Union{String,Nothing})
    file = joinpath(SETUP.root, "revloop.toml")
    code === nothing || run_pieces(Main, file, pieces_of(parse_file(code, file)))
    return
end

init_worker() = run_configured(SETUP.init_worker)
before_unit() = run_configured(SETUP.before_unit)
