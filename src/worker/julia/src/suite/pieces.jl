# Cutting test code into pieces that are lowered separately, so that editing one testset inside
# another leaves the compiled code of the rest alone.

"Stands for a piece's child with this index."
struct Hole
    index::Int
end

struct Piece
    "With a `Hole` for each child."
    ex::Any
    whole::Any
    line::Int
    lines::Vector{Int}
    "The shape of `ex`, and which of its twins in the file it is."
    key::Tuple{UInt,Int}
    children::Vector{Piece}
    "Of `whole`."
    symbols::Set{Symbol}
    "What expanding it looks up: macros or their modules, and the names in `@static` conditions."
    macros::Set{Symbol}
    "The local variables around it, none of which it names."
    outer_locals::Set{Symbol}
    "It may catch what its tests throw."
    catches::Bool
end

"How often each shape has occurred in a file so far."
const Twins = Dict{UInt,Int}

function Piece(whole, line::Int, twins::Twins, outer_locals::Set{Symbol} = Set{Symbol}(); split::Bool = true)
    children = Piece[]
    ex = split && is_container(whole) ? carve!(children, whole, line, twins, outer_locals) : whole
    hash = shape(ex)
    twins[hash] = get(twins, hash, 0) + 1
    catches = contains_form(form -> catches_tests(form) || catches_runner(form), ex)
    lines, macros = lines!(Int[line], ex), macros!(Set{Symbol}(), ex)
    return Piece(ex, whole, line, lines, (hash, twins[hash]), children, symbols(whole), macros, outer_locals, catches)
end

function macros!(names::Set{Symbol}, ex)
    ex isa Expr && ex.head !== :quote || return names
    if ex.head === :macrocall
        outermost = ex.args[1]
        while isexpr(outermost, :., 2)
            outermost = outermost.args[1]
        end
        outermost isa Symbol && push!(names, outermost)
        is_macro(ex, "@static") && symbols!(names, evaluated_part(ex.args[3:end]))
    end
    is_macro(ex, "@eval") || foreach(arg -> macros!(names, arg), ex.args)
    return names
end

function catches_tests(ex)
    isexpr(ex, :try) || (is_test(ex) && !is_testset(ex) && !is_macro(ex, "@safetestset")) || return false
    return any(arg -> contains_form(form -> is_test(form) || form === :include, arg), ex.args)
end

pieces_of(forms::Vector{Form}, twins::Twins = Twins()) = Piece[piece_of(form, twins) for form in forms]

function piece_of(form::Form, twins::Twins)
    isexpr(form.ex, :module) || return Piece(form.ex, form.line, twins)
    body = pieces_of(module_forms(form), twins)
    return Piece(form.ex, form.ex, form.line, [form.line], (0, 0), body, Set{Symbol}(), Set{Symbol}(), Set{Symbol}(), false)
end

"Whether `ex` holds statements that run as top-level code."
is_container(ex) = isexpr(ex, (:block, :for, :while, :let, :if, :elseif)) || (is_testset(ex) && is_container(ex.args[end]))
opens_scope(ex::Expr) = !(ex.head in (:block, :if, :elseif))

"A copy of the container `ex` with `transform` applied to each of its blocks."
function map_blocks(transform, ex::Expr)
    ex.head === :block && return transform(ex)
    mapped = Expr(ex.head, ex.args...)
    for index in (is_testset(ex) ? length(ex.args) : 2):length(ex.args)
        is_container(ex.args[index]) && (mapped.args[index] = map_blocks(transform, ex.args[index]))
    end
    return mapped
end

"A container's conditions, loop variables and descriptions."
header_of(ex::Expr) = map_blocks(_ -> Expr(:block), ex)

function carve!(children::Vector{Piece}, container::Expr, line::Int, twins::Twins, outer_locals::Set{Symbol})
    around = assigned_names!(copy(outer_locals), header_of(container), true)
    return map_blocks(container) do block
        locals = assigned_names!(copy(around), block, false)
        map_args(block) do ex
            ex isa LineNumberNode && (line = ex.line)
            is_container(ex) || return ex
            if is_testset(ex) && isdisjoint(symbols(ex), locals) && !jumps_out(ex)
                push!(children, Piece(ex, line, twins, locals))
                return Hole(length(children))
            end
            return carve!(children, ex, line, twins, locals)
        end
    end
end

"Adds the variables that `ex` may bind in its own scope or, in a `header`, in any."
function assigned_names!(names::Set{Symbol}, ex, header::Bool)
    ex isa Expr || return names
    if is_method_definition(ex)
        name = defined_name(ex)
        return name isa Symbol ? push!(names, name) : names
    elseif ex.head in (:local, :global) || (header && ex.head === :let)
        return symbols!(names, ex)
    elseif !header && (ex.head in (:for, :while, :let, :struct) || is_function(ex) || is_testset(ex))
        return names
    elseif ex.head === :macrocall && !is_test(ex)
        return symbols!(names, Expr(:block, filter(arg -> !is_type_definition(arg), ex.args[2:end])...))
    elseif endswith(String(ex.head), '=') && !isexpr(ex.args[1], (:ref, :.))
        symbols!(names, ex.args[1])
    end
    foreach(arg -> assigned_names!(names, arg, header), ex.args)
    return names
end

is_test(ex) = (name = macro_name(ex)) !== nothing && (startswith(String(name), "@test") || name === Symbol("@safetestset"))

"Whether `ex` can leave the code around it by `return`, `break`, `continue` or `@goto`."
function jumps_out(ex, in_loop::Bool = false)
    ex isa Expr && !is_function(ex) || return false
    (ex.head === :return || is_macro(ex, "@goto") || (!in_loop && ex.head in (:break, :continue))) && return true
    return any(arg -> jumps_out(arg, in_loop || ex.head in (:for, :while)), ex.args)
end
