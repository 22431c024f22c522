# A top-level statement, lowered once. Packages and tests are both made of these; they differ in
# their `Owner`, which decides what each definition does when it is reached.

"Whose code a statement is. See `instrument.jl` for what an owner must implement."
abstract type Owner end

mutable struct Statement
    const mod::Module
    const file::String
    "The line numbers that its code was lowered with, and where those lines are now."
    const lowered_lines::Vector{Int}
    lines::Vector{Int}
    const expansion::Expansion
    "Of its top-level code and its closures."
    const mentions::Mentions
    const only_in_closures::Vector{Symbol}
    "The constants, types and functions that it can declare, and the variables that it can assign."
    const declares::Set{Symbol}
    const assigns::Set{Symbol}
    lowered::Any
    "It defines methods, perhaps with docstrings, and does nothing else."
    only_methods::Bool
    "What Julia goes by when it chooses between compiling and interpreting."
    has_definitions::Bool
    must_compile::Bool
end

Statement(mod::Module, file::String, lines::Vector{Int}) = Statement(
    mod, file, lines, lines, Expansion(mod), Mentions(), Symbol[], Set{Symbol}(), Set{Symbol}(), nothing, false, false, false,
)

source_of(statement::Statement) = LineNumberNode(statement.lines[1], statement.file)
place(statement::Statement) = place(statement.file, statement.lines[1])
place(file::String, line::Integer) = string(relative(file), ':', line)

"Expands and lowers `ex`. Code that does neither is kept as it is, for `eval` to throw about."
function lower!(statement::Statement, owner::Owner, ex; adapt = identity)
    expanded = try
        expand!(statement.expansion, copy_syntax(ex))
    catch
        statement.expansion.incomplete = true
        statement.lowered = ex
        return statement
    end
    statement.only_methods = defines_only_methods(expanded)
    measures_coverage() && (expanded = countable(expanded))
    lowered = lower(statement.mod, adapt(expanded), statement.file, statement.lines[1])
    isexpr(lowered, :thunk) ? instrument!(statement, owner, lowered) : mention!(statement.mentions, lowered)
    statement.lowered = lowered
    return statement
end

function defines_only_methods(ex)
    ex = unwrapped(ex)
    isexpr(ex, :block) && return all(defines_only_methods, ex.args)
    return is_method_definition(ex) || ex isa Union{LineNumberNode,Nothing} || isexpr(ex, :meta) ||
           (isexpr(ex, :call) && ex.args[1] === add_docstring)
end

"Whether `eval` takes `ex` apart, rather than lowering it as a whole."
is_toplevel_form(ex) = isexpr(ex, (:toplevel, :module, :using, :import, :export, :public))

function execute(statement::Statement, owner::Owner, lowered = statement.lowered)
    is_toplevel_form(lowered) && return on_eval(owner, statement.mod, lowered)
    return eval_at(statement.mod, lowered, source_of(statement))
end

eval_at(mod::Module, ex, source::LineNumberNode) = Core.eval(mod, Expr(:toplevel, source, ex))

has_moved(statement::Statement) = statement.lines != statement.lowered_lines
covers(statement::Statement, line::Int) = minimum(statement.lowered_lines) <= line <= maximum(statement.lowered_lines)

"Where a line of the statement's lowered code is now."
function moved_line(statement::Statement, line::Int)
    index = argmin(index -> abs(statement.lowered_lines[index] - line), eachindex(statement.lines))
    return line + statement.lines[index] - statement.lowered_lines[index]
end

"Whether the lowered code is what lowering would give now, apart from its line numbers."
function is_current(statement::Statement)
    moved = has_moved(statement)
    moved && (statement.expansion.uses_lines || measures_coverage()) && return false
    return expands_the_same(statement.expansion, moved ? line -> moved_line(statement, line) : identity)
end
