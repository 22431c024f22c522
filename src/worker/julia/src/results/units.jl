# Units: asking whether to run one, and reporting what happened in it.

struct Unit
    id::String
    kind::Symbol
    file::String
    line::Int
    tags::Vector{String}
end

"Seconds, GC seconds, compile seconds and bytes so far."
meters() = Float64[time_ns() / 1e9, gc_seconds(), compile_seconds(), allocated_bytes()]

Base.@kwdef mutable struct OpenUnit
    const unit::Unit
    const muted::Bool
    const reported::Bool
    const tally::Tally = Tally()
    "Testsets that began in it with none around them."
    const outermost::Vector{DefaultTestSet} = []
    "Those of them whose failure reached the top, and was not caught by the suite."
    const failed::Base.IdSet{DefaultTestSet} = Base.IdSet{DefaultTestSet}()
    "The testset around it, with its passes and results at the start."
    const around::Union{DefaultTestSet,Nothing}
    const passed_before::Int
    const results_before::Int
    const start::Vector{Float64} = meters()
    "Passes on other tasks, which no summary counts."
    const elsewhere::Threads.Atomic{Int} = Threads.Atomic{Int}(0)
    "It, or a unit inside it, has a result that counts."
    has_results::Bool = false
    shown::Int = 0
    skipped::Bool = false
end

is_muted() = RUN.units[end].muted

function unique_id(id::String)
    count = RUN.ids[id] = get(RUN.ids, id, 0) + 1
    return count == 1 ? id : "$id#$count"
end

"Runs `body` as `unit`, if revloop wants it run. An aide keeps the script's units to itself."
function run_unit(body, unit::Unit; reported::Bool = RUN.is_lead)
    flush_output()
    answer = reported ? ask((; type = :enter, unit))["type"] : "mute"
    check_cancelled()
    answer == "proceed" || (RUN.is_whole = false)
    answer == "skip" && return nothing
    stack = open_testsets()
    around = !isempty(stack) && stack[end] isa DefaultTestSet ? stack[end] : nothing
    passed_before, results_before = around === nothing ? (0, 0) : (around.n_passed, length(around.results))
    open = OpenUnit(; unit, muted = answer == "mute", reported, around, passed_before, results_before)
    push!(RUN.units, open)
    try
        open.muted || unit.kind === :script || before_unit()
        return body()
    finally
        CONTROL.cancelled || close_unit(open)
        pop!(RUN.units)
    end
end

flush_output() = foreach(stream -> isopen(stream) && flush(stream), IO[WORKER.stdout, WORKER.stderr])

function close_unit(open::OpenUnit)
    (; tally, around) = open
    for testset in open.outermost
        is_counted = is_finished(testset) && (testset in open.failed || !contains_failure(testset))
        is_counted && add!(tally.counts, count_testset!(tally, tally.testsets, testset, String[]))
    end
    around === nothing || claim_results!(open, around)
    settle_passes_elsewhere!(open)
    used = meters() - open.start
    foreach(outer -> outer === open || (outer.start .+= used), RUN.units)
    open.reported || return
    duration, gc_time, compile_time, bytes = max.(used, 0)
    usage = (; duration, gc_time, compile_time, allocated_bytes = round(Int, bytes), rss_bytes = Int(Sys.maxrss()))
    flush_output()
    ask((; type = :leave, tally.counts, usage, tally.failures, tally.testsets, open.skipped))
end

"Passes on other tasks count only where there is nothing else, so that such a suite is not taken for empty."
function settle_passes_elsewhere!(open::OpenUnit)
    total(open.tally.counts) > 0 && foreach(unit -> unit.has_results = true, RUN.units)
    script = RUN.units[1]
    if open.unit.kind in (:script, :item, :file) || script.muted
        open.has_results || (open.tally.counts.passed = open.elsewhere[])
    else
        Threads.atomic_add!(script.elsewhere, open.elsewhere[])
    end
    return
end

"Takes what the unit has recorded in the testset around it."
function claim_results!(open::OpenUnit, around::DefaultTestSet)
    (; tally) = open
    claim = get!(Claim, RUN.claims, around)
    results = unclaimed(around, claim, open.results_before + 1)
    add!(tally.counts, count_results!(tally, tally.testsets, results, open_path()))
    tally.counts.passed += around.n_passed - open.passed_before
    claim.passed += around.n_passed - open.passed_before
    union!(claim.results, open.results_before+1:length(around.results))
end

function show_failure(open::OpenUnit, failure::Failure)
    open.reported && (open.shown += 1) <= MOST_FAILURES && send((; type = :failure, failure))
    return
end

"Counts an exception that ended the innermost unit. Call it while the exception is being handled."
function count_exception(exception, kind::Symbol = RUN.failed_to_load ? :load : :error)
    open = RUN.units[end]
    count_error(describe_exception(exception, kind, joinpath(SETUP.root, open.unit.file), open.unit.line))
end

function count_error(failure::Failure)
    open = RUN.units[end]
    open.tally.counts.errored += 1
    add_failure!(() -> failure, open.tally)
    show_failure(open, failure)
end

innermost_cause(exception) = exception isa LoadError ? innermost_cause(exception.error) : exception

"Counts whatever ended the innermost unit, unless a unit inside it already has."
function count_ending(exception)
    cause = innermost_cause(exception)
    cause === RUN.counted_exception && return
    cause isa TestsFailed ? count_failure(cause) : count_exception(exception)
    RUN.counted_exception = cause
end

"Counts the failure that Test throws from an outermost testset, or from a test outside any."
function count_failure(exception::TestsFailed)
    open = RUN.units[end]
    (; tally) = open
    testset = RUN.last_outermost
    if exception isa Test.FallbackTestSetException && RUN.last_bare_problem !== nothing
        add!(tally.counts, count_results!(tally, Any[], Any[RUN.last_bare_problem], String[]))
        RUN.last_bare_problem = nothing
    elseif exception isa Test.TestSetException && testset !== nothing && contains_failure(testset)
        foreach(unit -> push!(unit.failed, testset), RUN.units)
        RUN.last_outermost = nothing
    elseif exception isa Test.TestSetException && !isempty(exception.errors_and_fails)
        add!(tally.counts, count_results!(tally, Any[], Vector{Any}(exception.errors_and_fails), String[]))
    else
        count_exception(exception)
    end
    return
end
