# What the hooks in Test (internals/test_stdlib.jl) tell the run.

function check_cancelled()
    isempty(PACKAGES.loading) && is_cancelled() && throw(InterruptException())  # testsets pass it on
    return
end

function note_outermost(testset::DefaultTestSet)
    is_serving() || return
    push!(RUN.units[end].outermost, testset)
    RUN.last_outermost = testset
    RUN.has_drawn = false
    return
end

"Each testset starts from the same seed, so a look at its start and at a failure sees every draw that led there."
function note_draws()
    is_serving() && !RUN.has_drawn && (RUN.has_drawn = has_drawn_from(open_testsets()[1]))
    return
end

note_comparison(comparison::Union{Expr,Nothing}) = (is_serving() && (RUN.comparison = comparison); nothing)

"Whether what Test prints now would only repeat the report."
is_reported_anyway() = is_serving() && stdout === WORKER.stdout

"Returns whether the summary is left to the report. Only a seed that mattered is worth printing."
function note_summary(testset::DefaultTestSet)
    is_reported_anyway() && testset === RUN.last_outermost || return false
    RUN.has_drawn && contains_failure(testset) && latest(println, "RNG of the outermost testset: ", seed_of(testset))
    return true
end

function note_test(passed::Bool)
    stack = open_testsets()
    open = RUN.units[end]
    if !is_serving()
        passed && Threads.atomic_add!(open.elsewhere, 1)
        return
    end
    RUN.has_tested = true
    check_cancelled()
    # An outermost testset of another type keeps its passes to itself.
    passed && !isempty(stack) && !is_plain(stack[1]) && (open.tally.counts.passed += 1)
    return
end

function note_bare(result::Test.Result)
    is_serving() || return
    (; counts) = RUN.units[end].tally
    result isa Pass ? (counts.passed += 1) : (counts.broken += 1)
    return
end

"Returns whether the failure is left to the report."
function note_bare_problem(result::Problem)
    is_serving() || return false
    check_meter()
    RUN.last_bare_problem = result
    RUN.described[(result,)] = describe(result, String[])
    return is_reported_anyway()
end

"Describes a failure while its stack is still there. Returns whether it has been shown."
function note_problem(testset::DefaultTestSet, result::Problem)
    stack = open_testsets()
    is_serving() && !isempty(stack) && stack[end] === testset && all(is_plain, stack) || return false
    if result isa Test.Error && result.test_type === :nontest_error && RUN.counted_exception !== nothing
        # The unit that this exception ended has counted it.
        RUN.counted_exception = nothing
        push!(get!(Claim, RUN.claims, testset).results, length(testset.results) + 1)
        return true
    end
    note_draws()
    check_meter()
    open, path = RUN.units[end], open_path()
    if open.shown < MOST_FAILURES
        failure = RUN.described[(result, path...)] = describe(result, path)
        show_failure(open, failure)
    end
    return is_reported_anyway()
end
