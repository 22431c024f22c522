"""
The worker for a Julia whose internals are not as `RevloopWorker` needs them. It runs the script once,
as `Pkg.test` does, through documented functions alone; each save takes a new process.
"""
module PlainWorker

const Test = Base.require(Base.PkgId(Base.UUID("8dfed614-e22c-5e08-85e1-65c5234f0b40"), "Test"))

include("control/json.jl")
include("control/channel.jl")

const SCRIPT = "test/runtests.jl"
const SPENT = "the plain worker serves one run, as it does not rely on the internals of Julia $VERSION"
const MOST_FAILURES = 100

"Guards `PASSED`, `BROKEN` and `PROBLEMS`, since tests may run on any thread."
const RESULTS_LOCK = ReentrantLock()
const PASSED, BROKEN = Ref(0), Ref(0)
const PROBLEMS = Base.IdSet{Test.Result}()

note(::Test.Pass) = PASSED[] += 1
note(::Test.Broken) = BROKEN[] += 1
note(problem::Test.Result) = push!(PROBLEMS, problem)

"Puts `note` before Test's own methods of `record`, since a testset around the suite would show."
function observe_results()
    world = Base.get_world_counter()
    testsets = (Test.DefaultTestSet, typeof(Test.get_testset()))
    redirect_stderr(devnull) do  # Julia warns of each method that is overwritten
        for TestSet in testsets, Result in (Test.Pass, Test.Broken, Test.Fail, Test.Error)
            @eval function Test.record(testset::$TestSet, result::$Result; keywords...)
                @lock RESULTS_LOCK note(result)
                return Base.invoke_in_world($world, Test.record, testset, result; keywords...)
            end
        end
    end
end

function failure(problem::Test.Result, root::String)
    file = relpath(String(something(problem.source.file, joinpath(root, SCRIPT))), root)
    kind = problem isa Test.Fail ? :fail : :error
    return (; kind, file, problem.source.line, message = shown(show, problem))
end

shown(print, value) = first(Base.invokelatest(sprint, print, value), 4_000)

"Runs the script, and returns its failures. The verdict is Julia's: whether the script throws."
function run_script(root::String)
    try
        Base.invokelatest(Base.include, Main, joinpath(root, SCRIPT))
        return Any[]
    catch exception
        failures = sort!(Any[failure(problem, root) for problem in PROBLEMS]; by = failure -> (failure.file, failure.line))
        isempty(failures) && push!(failures, (; kind = :error, file = SCRIPT, line = 1, message = shown(showerror, exception)))
        return failures
    end
end

function serve_run(setup::Object)
    answer = ask((; type = :enter, unit = (; id = SCRIPT, kind = :script, file = SCRIPT, line = 1, tags = ())))["type"]
    answer == "skip" && return
    run = @timed answer == "proceed" ? run_script(setup["root"]) : Any[]
    failed = count(failure -> failure.kind === :fail, run.value)
    counts = (; passed = PASSED[], failed, errored = length(run.value) - failed, broken = BROKEN[])
    usage = (;
        duration = run.time, gc_time = run.gctime, compile_time = 0, allocated_bytes = run.bytes, rss_bytes = Int(Sys.maxrss()),
    )
    foreach(stream -> isopen(stream) && flush(stream), (stdout, stderr))
    ask((; type = :leave, counts, usage, failures = first(run.value, MOST_FAILURES), testsets = (), skipped = false))
end

"The settings that only `RevloopWorker` can honour."
function check_setup(setup::Object)
    for name in ("files_suite", "init_worker", "before_unit", "coverage")
        setup[name] in (false, nothing) || error("$name needs the internals of a Julia that revloop supports, such as 1.12")
    end
end

function await_run()
    while receive()["type"] != "run"
    end
end

function main()
    open_control(CONTROL_DESCRIPTOR)
    setup = receive()
    check_setup(setup)
    copy!(ARGS, strings(setup["args"]))
    observe_results()
    send((; type = :ready))
    await_run()
    serve_run(setup)
    send((; type = :finished))
    send((; type = :idle, spent = SPENT, hints = nothing))
    await_run()
    give_up(SPENT, nothing)
end

end
