# Test files, each in a module of its own: ParallelTestRunner's suites, and `suite = "files"`.

const PARALLEL_KEYWORDS = (
    :testsuite, :init_code, :init_worker_code, :test_worker, :custom_args, :stdout, :stderr, :max_worker_rss,
)

"Runs each `.jl` file below test/ that is not a `runtests.jl`."
function run_test_files()
    is_test_file(path::String) = endswith(path, ".jl") && basename(path) != "runtests.jl"
    directory = dirname(script_path())
    paths = filter!(is_test_file, files_below(Returns(true), directory))
    suite = Dict{String,Expr}(chopsuffix(relpath(path, directory), ".jl") => :(include($path)) for path in paths)
    run_batch(BatchUnit[file_unit(name, suite[name], Block[]) for name in sort!(collect(keys(suite)))])
end

"Stands in for ParallelTestRunner's `runtests`."
function run_parallel_tests(runner::Function, args::Vector{Any}, options::Options)
    package = parentmodule(runner)
    filter!(((name, value),) -> !(name in (:exename, :exeflags, :env) && (value === nothing || isempty(value))), options)
    is_known = length(args) == 2 && args[1] isa Module && keys(options) ⊆ PARALLEL_KEYWORDS
    is_known && is_own(package, :filter_tests!) || return Declined()
    call(name::Symbol, arguments...) = latest(value_of(package, name), arguments...)
    parsed = args[2] isa Array{String} ? call(:parse_args, args[2]) : args[2]
    suite = get(() -> call(:find_tests, pwd()), options, :testsuite)
    suite isa Dict{String,Expr} && hasfield(typeof(parsed), :list) && getfield(parsed, :list) === nothing || return Declined()
    call(:filter_tests!, suite, parsed)

    worker_code = get(options, :init_worker_code, :())
    choose = get(options, :test_worker, Returns(nothing))
    names = sort!(collect(keys(suite)))
    workers = task_local_storage(DESCRIBING_WORKERS, true) do
        Any[worker_code == :() ? latest(choose, name) : latest(choose, name, worker_code) for name in names]
    end
    all(worker -> worker isa Union{Nothing,OwnWorker}, workers) || return Declined()

    prelude = Block[given_code(get(options, :init_code, :()))]
    pooled = WorkerInit(given_code(worker_code), false)
    entries = Block[given_code(suite[name]) for name in names]
    inits = Block[pooled.block; Block[worker.init.block for worker in workers if worker !== nothing]]
    could_see_script(Block[prelude; entries], inits) && return Declined()
    RUN.is_lead && initialise(pooled)
    run_batch(BatchUnit[
        worker === nothing ? file_unit(name, suite[name], prelude, pooled) :
        file_unit(name, suite[name], prelude, worker.init, worker.launch) for (name, worker) in zip(names, workers)
    ])
    return nothing
end

"Code that the script hands to a runner."
given_code(ex) = evaluating(ex, something(including(), script_path()), RUN.executing[end].statement.lines[1])

"Code for `Main` that a worker runs before its first unit."
mutable struct WorkerInit
    const block::Block
    has_run::Bool
end

function initialise(init::WorkerInit)
    init.has_run || run_block(Main, init.block)
    init.has_run = true
end

"A process that `test_worker` would start for one test."
struct OwnWorker
    launch::NamedTuple
    init::WorkerInit
end

const DESCRIBING_WORKERS = :revloop_describing_workers

"Stands in for `addworker`, while `test_worker` is asked what it would do."
function describe_worker(::Function, args::Vector{Any}, options::Options)
    is_known = isempty(args) && keys(options) ⊆ (:env, :exeflags, :init_worker_code, :color)
    is_known && haskey(task_local_storage(), DESCRIBING_WORKERS) || return Declined()
    env = Dict{String,String}(latest(collect, Pair{String,String}, get(options, :env, ())))
    env["JULIA_NUM_THREADS"] = env["OPENBLAS_NUM_THREADS"] = "1"
    flags = get(options, :exeflags, nothing)
    flags = flags === nothing ? String[] : flags isa AbstractString ? String[flags] : collect(String, flags)
    launch = (; flags, env = Any[Tuple(pair) for pair in env])
    return OwnWorker(launch, WorkerInit(given_code(get(options, :init_worker_code, :())), false))
end

function file_unit(name::String, ex::Expr, prelude::Vector{Block}, init::Union{WorkerInit,Nothing} = nothing, dedicated = nothing)
    origin = something(including(), script_path())
    included = isexpr(ex, :call, 2) && ex.args[1] === :include ? literal_path(ex.args[2], origin) : nothing
    file = included === nothing ? origin : normpath(dirname(origin), included)
    line = included === nothing ? get(lines!(Int[], ex), 1, 1) : 1
    unit = Unit(unique_id(name), :file, relative(file), line, String[])
    # The runner puts the expression inside a testset, where its variables are local.
    code = evaluating(included === nothing ? Expr(:let, Expr(:block), Expr(:block, ex)) : ex, origin, line)
    blocks = Block[prelude; code]
    function body()
        init === nothing || as_setup(() -> initialise(init))
        fill_module(keep_module(unit.id, declarations_shape(blocks))) do mod
            foreach(used -> use_module(mod, used), (Test, Random))
            note_unit_begins()
            as_setup(() -> foreach(block -> run_block(mod, block), prelude))
            Random.seed!(1)
            run_block(mod, code)
        end
    end
    return BatchUnit(; unit, name, body, blocks = init === nothing ? blocks : Block[init.block; blocks], dedicated)
end
