# Code that only moved is not compiled again, so Julia's line numbers for it are translated.

"Code that uses one of these sees Julia's line numbers untranslated."
const LINE_WORDS = (:stacktrace, :backtrace, :catch_backtrace, :functionloc, :linenumber)
"Packages use these for much else, but tests that do are comparing lines."
const TESTS_LINE_WORDS = (LINE_WORDS..., :line, Symbol("@__LINE__"))

looks_at_lines() = SUITE.looks_at_lines || any(package_mentions, LINE_WORDS)

function note_look_at_lines()
    SUITE.looks_at_lines && return
    SUITE.looks_at_lines = true
    statements = Statement[[entry.statement for entry in all_entries()]; [code.statement for code in values(SUITE.code)]]
    RUN.number > 1 && any(has_moved, statements) && stale("the tests now look at line numbers ($(here()))")
end

"The statements of `file`, each with the names of the functions that it defines."
function statements_in(file::String)
    found = Tuple{Statement,Vector{Symbol}}[]
    for source in get(PACKAGES.files, file, SourceFile[]), entry in source.entries
        push!(found, (entry.statement, Symbol[function_name(method) for method in entry.methods]))
    end
    for code in values(SUITE.code)
        (; statement) = code
        statement.file == file && code.run == RUN.number && push!(found, (statement, collect(statement.declares)))
    end
    return found
end

"""
Where a line of compiled code stands now. Statements that were lowered at different times can claim
the same line; then `function_at()` names the function that it belongs to.
"""
function true_line(function_at, file::String, line::Int)
    candidates = filter!(((statement, _),) -> covers(statement, line), statements_in(file))
    lines = unique!(Int[moved_line(statement, line) for (statement, _) in candidates])
    length(lines) <= 1 && return isempty(lines) ? line : lines[1]
    name = function_at()::String
    depth(statement::Statement) = something(findlast(code -> code.statement === statement, RUN.executing), 0)
    defines(names::Vector{Symbol}) = any(own -> name == String(own) || startswith(name, "#$own#"), names)
    rank((statement, names)) = (defines(names), line in statement.lowered_lines, depth(statement))
    return moved_line(argmax(rank, candidates)[1], line)
end

"The function on the current stack that is at `line` of `file`."
function function_running_at(file::String, line::Int)
    frames = stacktrace()
    start = findfirst(frame -> frame.line == line && String(frame.file) == file, frames)
    index = start === nothing ? nothing : findnext(frame -> frame.func !== Symbol("macro expansion"), frames, start)
    return index === nothing ? "" : String(frames[index].func)
end
