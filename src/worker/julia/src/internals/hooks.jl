# The worker's only ways in. Each method here is more specific than one of Base's or Test's, and
# calls it, so a suite sees the real thing: `Main`, an empty stack of testsets, and Test's own types.

function (::typeof(find_and_load))(id::PkgId, env::Union{String,Nothing})
    from_image() = invoke(find_and_load, Tuple{PkgId,Any}, id, env)
    is_serving() && return load_package(from_image, id, Base.locate_package(id, env))
    is_running() && spend("$(id.name) was loaded by a task of the tests, unseen")
    return from_image()
end

function Base.include_string(::typeof(identity), mod::Module, text::String, file::String)
    is_serving() && including() == file && return pinned(include_file, mod, text, file)
    return include_plainly(mod, text, file)
end

function Test.push_testset(testset::DefaultTestSet)
    is_running() && (isempty(open_testsets()) ? note_outermost(testset) : note_draws())
    return invoke(Test.push_testset, Tuple{Test.AbstractTestSet}, testset)
end

function Test.do_test(result::Test.Returned, expression)
    is_running() && note_test(result.value === true)
    result.value === true && return invoke(Test.do_test, Tuple{Test.ExecutionResult,Any}, result, expression)
    try
        return invoke(Test.do_test, Tuple{Test.ExecutionResult,Any}, result, expression)
    finally
        note_comparison(nothing)  # a test may expect its values to be collected
    end
end

function Test.do_broken_test(result::Test.Returned, expression)
    note_comparison(nothing)
    return invoke(Test.do_broken_test, Tuple{Test.ExecutionResult,Any}, result, expression)
end

# Test turns a failed comparison into text by this call, the last that has its values.
function Core.kwcall(options::@NamedTuple{context::Pair{Symbol,Bool}}, ::typeof(sprint), ::typeof(print), comparison::Expr)
    text = invoke(Core.kwcall, Tuple{NamedTuple,typeof(sprint),Function,Vararg{Any}}, options, sprint, print, comparison)
    note_comparison(comparison)
    return text
end

function Test.print_test_results(testset::DefaultTestSet, depth::Int)
    is_running() && pinned(note_summary, testset)::Bool && return
    return invoke(Test.print_test_results, Tuple{DefaultTestSet,Any}, testset, depth)
end

function Test.do_test_throws(result::Test.Threw, expression, expected)
    is_running() && note_test(true)
    return invoke(Test.do_test_throws, Tuple{Test.ExecutionResult,Any,Any}, result, expression, expected)
end

for Result in (Pass, Broken)
    @eval Test.record(::FallbackTestSet, result::$Result) = (is_running() && note_bare(result); result)
end

for Result in (Fail, Test.Error)
    @eval function Test.record(testset::FallbackTestSet, result::$Result)
        is_running() && pinned(note_bare_problem, result)::Bool && throw(bare_failure())
        return invoke(Test.record, Tuple{FallbackTestSet,Union{Fail,Test.Error}}, testset, result)
    end
    @eval function Test.record(testset::DefaultTestSet, result::$Result; print_result::Bool = Test.TESTSET_PRINT_ENABLE[])
        # Test takes far longer to print a backtrace than the run takes, and the report has it all.
        shown = is_running() && pinned(note_problem, testset, result)::Bool
        signature = Tuple{DefaultTestSet,Union{Fail,Test.Error}}
        return invoke(Test.record, signature, testset, result; print_result = print_result && !shown)
    end
end
