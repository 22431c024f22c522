# The Test library's own structures.

using Test: DefaultTestSet, FallbackTestSet, Pass, Fail, Broken

const Problem = Union{Fail,Test.Error,Test.LogTestFailure}
const TestsFailed = Union{Test.TestSetException,Test.FallbackTestSetException}

open_testsets() = get(task_local_storage(), :__BASETESTNEXT__, Test.AbstractTestSet[])::Vector{Test.AbstractTestSet}

is_plain(testset) = testset isa Union{DefaultTestSet,Test.ContextTestSet}
is_finished(testset::DefaultTestSet) = testset.time_end !== nothing
seconds_in(testset::DefaultTestSet) = something(testset.time_end, time()) - testset.time_start
stops_the_suite(exception) = exception isa Test.FailFastError
bare_failure() = Test.FallbackTestSetException("There was an error during testing")

"The state in which a testset, and each one inside it, starts the default RNG. Before 1.12 Test does not keep it."
seed_of(testset) = @static hasfield(DefaultTestSet, :rng) ? (testset isa DefaultTestSet ? testset.rng : nothing) : nothing
has_drawn_from(testset) = (seed = seed_of(testset); seed isa Random.Xoshiro && seed != Random.default_rng())

"The operator and the operands of an expression that Test has filled with values."
function comparison_parts(comparison::Expr)
    parts = comparison.args
    comparison.head === :comparison && return (parts[2], parts[1:2:end])
    comparison.head === :call || return (nothing, Any[])
    return (parts[1], filter(part -> !Meta.isexpr(part, :parameters), parts[2:end]))
end

"What Test's summary counts for a testset of another type, as `(passed, failed, errored, broken)`."
function foreign_counts(testset)
    @static if isdefined(Test, :TestCounts)
        c = latest(Test.get_test_counts, testset)::Test.TestCounts
        return (c.passes + c.cumulative_passes, c.fails + c.cumulative_fails,
            c.errors + c.cumulative_errors, c.broken + c.cumulative_broken)
    else
        return (0, 0, 0, 0)
    end
end

"Runs `f` as if no testset were open."
without_testsets(f) = task_local_storage(f, :__BASETESTNEXT__, Test.AbstractTestSet[])

"Runs `f` in `testset`, and ends that with nothing printed or thrown."
function within_testset(f, testset::DefaultTestSet)
    Test.push_testset(testset)
    try
        return f()
    finally
        testset.time_end = time()
        empty!(open_testsets())
    end
end
