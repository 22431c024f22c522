# Turning Test's results and Julia's exceptions into the protocol's failures.

const LONGEST_TEXT = 4_000
const MOST_FRAMES = 20

struct Frame
    var"function"::String
    file::String
    line::Int
end

Base.@kwdef struct Failure
    kind::Symbol
    file::String
    line::Int
    testset::Vector{String}
    expression::Union{String,Nothing} = nothing
    evaluated::Union{String,Nothing} = nothing
    expected::Union{String,Nothing} = nothing
    actual::Union{String,Nothing} = nothing
    message::Union{String,Nothing} = nothing
    backtrace::Vector{Frame} = Frame[]
end

bounded(::Nothing) = nothing
function bounded(text::AbstractString)
    text = replace(String(text), r"\e\[[0-9;]*m" => "")
    excess = length(text) - LONGEST_TEXT
    return excess <= 0 ? text : string(first(text, LONGEST_TEXT), "… ($excess more characters)")
end

"Test prints the place of each macro call inside an expression."
expression_text(text::String) = bounded(replace(text, r"#= [^\n]*?:\d+ =# " => ""))

is_users(file::String) = any(root -> startswith(file, root * "/"), String[SETUP.root; PACKAGES.roots])

"The frames, as `(function, file, line)`, that are in the user's files."
function users_frames(frames::Vector{Tuple{String,String,Int}})
    kept = first(filter(frame -> is_users(frame[2]), innermost_first(frames)), MOST_FRAMES)
    found = Frame[
        Frame(name == "macro expansion" ? "top-level scope" : name, relative(file), true_line(() -> name, file, line))
        for (name, file, line) in kept
    ]
    # An expanded macro adds frames on the same line, and each testset around it one on its first line.
    is_top_level(index::Int) = found[index].var"function" == "top-level scope"
    is_around(index::Int) = index > 1 && all(is_top_level, index-1:index) && found[index-1].file == found[index].file
    return unique!(frame -> (frame.file, frame.line), deleteat!(found, filter(is_around, eachindex(found))))
end

"Julia 1.12 lists the macros inside interpreted top-level code from the outermost inwards."
function innermost_first(frames::Vector{Tuple{String,String,Int}})
    ordered = copy(frames)
    for start in findall(frame -> frame[1] == "top-level scope", frames)
        after = findnext(frame -> frame[1] != "macro expansion", frames, start + 1)
        reverse!(ordered, start, something(after, length(frames) + 1) - 1)
    end
    return ordered
end

function located(source::LineNumberNode)
    file = String(something(source.file, :none))
    return (; file = relative(file), line = true_line(() -> function_running_at(file, source.line), file, source.line))
end

function describe(result::Fail, testset::Vector{String})
    common = (; kind = :fail, located(result.source)..., testset, expression = expression_text(result.orig_expr))
    if result.test_type !== :test
        actual = result.test_type === :test_throws_nothing ? "no exception" : result.value
        message = "expected $(result.data) to be thrown, but got $actual"
        return Failure(; common..., expected = bounded(result.data), actual = bounded(actual), message = bounded(message))
    end
    actual, expected = compared_values(something(result.data, ""))
    message = result.context === nothing ? nothing : "with $(result.context)"
    return Failure(;
        common..., evaluated = bounded(result.data), expected = bounded(expected), actual = bounded(actual),
        message = bounded(message),
    )
end

# Test keeps an exception only as text: a message, then frames of two lines each.
const PRINTED_FRAME = r"^ *\[\d+\] (.*)\n +@ (?:\S+ )??(~?/.*):(\d{1,9})(?: \[inlined\])?$"m

function describe(result::Test.Error, testset::Vector{String})
    text = replace(result.backtrace, r"\e\[[0-9;]*m" => "")
    frames = Tuple{String,String,Int}[
        (first(split(m[1], '('; limit = 2)), expanduser(m[2]), parse(Int, m[3])) for m in eachmatch(PRINTED_FRAME, text)
    ]
    message = result.test_type === :test_nonbool ? "expression evaluated to non-Boolean $(result.value)" :
              result.test_type === :test_unbroken ? "unexpected pass: change @test_broken to @test" :
              replace(strip(first(split(text, "\nStacktrace:"; limit = 2))), r"^(LoadError: )+" => "")
    backtrace, (; file, line) = users_frames(frames), located(result.source)
    is_outside = result.test_type === :nontest_error
    if is_outside && (index = findfirst(frame -> is_test_code(joinpath(SETUP.root, frame.file)), backtrace)) !== nothing
        (; file, line) = backtrace[index]
    end
    filter!(frame -> (frame.file, frame.line) != (file, line), backtrace)
    check_explanation(text)
    expression = is_outside ? nothing : expression_text(result.orig_expr)
    return Failure(; kind = :error, file, line, testset, expression, message = bounded(message), backtrace)
end

function describe(result::Test.LogTestFailure, testset::Vector{String})
    message = bounded(latest(sprint, show, result)::String)
    expression = expression_text(latest(string, result.orig_expr)::String)
    return Failure(; kind = :fail, located(result.source)..., testset, expression, message)
end

"An exception that no test caught. Call it while the exception is being handled."
function describe_exception(exception, kind::Symbol, file::String, line::Int)
    while exception isa LoadError
        is_users(exception.file) && ((file, line) = (exception.file, exception.line))
        exception = exception.error
    end
    message = try
        latest(sprint, showerror, exception)::String
    catch
        "an exception of type $(latest(string, typeof(exception))), which cannot be shown"
    end
    check_explanation(message)
    frames = stacktrace(current_exceptions()[end].backtrace)
    backtrace = users_frames(Tuple{String,String,Int}[(String(frame.func), String(frame.file), frame.line) for frame in frames])
    return Failure(; kind, file = relative(file), line, testset = String[], message = bounded(message), backtrace)
end

"Errors that an earlier run's definitions can cause, where a fresh process would have none."
const REDEFINITION_ERROR = Regex(
    "invalid redefinition|invalid assignment to constant|must be explicitly imported|was already declared|" *
    "cannot (declare|set type|define function|assign a value to imported)",
)

"Looks whether an error comes from the loop or from a broken file, and not from the code's behaviour."
function check_explanation(text::String)
    found = RUN.number > 1 ? match(REDEFINITION_ERROR, text) : nothing
    found === nothing || stale("an earlier run's definition is in the way: $(found.match) ($(here()))")
    error = RUN.syntax_error
    error !== nothing && occursin("ParseError", text) && occursin(basename(error.file), text) && report_syntax_error(error)
    return
end

"Parses a file that is about to be evaluated."
read_forms(text::String, file::String) = note_syntax_error(parse_file(text, file), file)

"A test may well include a broken file on purpose, so the error only counts once it makes one fail."
function note_syntax_error(forms::Vector{Form}, file::String)
    error = first_syntax_error(forms, file)
    error !== nothing && is_users(file) && (RUN.syntax_error = error)
    return forms
end

function report_syntax_error(error::SyntaxError)
    send((; type = :parse_error, message = "ParseError: $(error.message)", file = relative(error.file), error.line, error.column))
    CONTROL.cancelled = true
end
