# Julia's lowered code: what it mentions, and how to route its definitions through the worker.

"In the latest world, since a soft scope depends on the globals that exist."
lower(mod::Module, ex, file::String, line::Int) = latest(lower_in_this_world, mod, ex, file, line)
lower_in_this_world(mod::Module, ex, file::String, line::Int) =
    ccall(:jl_expand_with_loc, Any, (Any, Any, Cstring, Cint), ex, mod, file, line)

"Wraps a macro's result so that lowering applies the hygiene of the macro's module."
hygienic(result, home::Module, source::LineNumberNode) =
    Expr(Symbol("hygienic-scope"), result, home, source)
is_hygienic(ex) = Meta.isexpr(ex, Symbol("hygienic-scope"))

"Gives a top-level statement the REPL's soft scope."
as_in_repl(ex) = Expr(:block, Expr(:softscope, true), ex)

"Heads under which Julia expands no macro until later."
const UNEXPANDED_HEADS = (:inert, :module, :meta, (VERSION >= v"1.12-" ? (:toplevel,) : ())...)

"Julia interprets a thunk that quotes code, loops and all. This does nothing but quote."
const INTERPRET = QuoteNode(:revloop_interpret)
interpreted(ex) = Expr(:block, Expr(:call, Core.typeof, Expr(:copyast, INTERPRET)), ex)
is_interpret_mark(ex) = Meta.isexpr(ex, :copyast) && ex.args[1] === INTERPRET

instructions(thunk::Expr) = (thunk.args[1]::Core.CodeInfo).code

"A copy of the thunk for the compiler: without calls of `dropped` and, to `infer` it, the mark."
function compilable(thunk::Expr, dropped::Function, infer::Bool)
    code = copy(thunk.args[1]::Core.CodeInfo)
    for (index, ex) in enumerate(code.code)
        Meta.isexpr(ex, :call) && ex.args[1] === dropped && (code.code[index] = nothing)
        infer || continue
        is_interpret_mark(ex) && (code.code[index] = nothing)
        ex isa Expr && replace!(arg -> is_interpret_mark(arg) ? nothing : arg, ex.args)
    end
    return Expr(:thunk, code)
end

"What a piece of lowered code refers to."
struct Mentions
    globals::Set{Symbol}
    "Symbols as values: `M.name`, `isdefined(M, :name)` and code for `eval` all look like this."
    quoted::Set{Symbol}
    "Those of the globals that test code looks up itself, as a macro's own names are not."
    in_main::Set{Symbol}
    "Objects that a macro or an interpolation put into the code."
    objects::Vector{Any}
end
Mentions() = Mentions(Set{Symbol}(), Set{Symbol}(), Set{Symbol}(), Any[])

"Stands among the globals for a `ccall` that names its library, or goes through a pointer."
const FOREIGN_CALL = Symbol("library call")
calls_a_library(ex::Expr) = ex.head === :foreigncall && !(ex.args[1] isa QuoteNode && ex.args[1].value isa Symbol)

Base.in(name::Symbol, mentions::Mentions) = name in mentions.globals || name in mentions.quoted

"Adds what `ex` mentions. Method bodies count only if `ex` is one."
function mention!(mentions::Mentions, ex)
    if ex isa Symbol
        push!(mentions.globals, ex)
        push!(mentions.in_main, ex)
    elseif ex isa GlobalRef
        push!(mentions.globals, ex.name)
        Base.moduleroot(ex.mod) === Main && push!(mentions.in_main, ex.name)
    elseif ex isa QuoteNode
        ex.value isa Symbol ? push!(mentions.quoted, ex.value) : mention_object!(mentions, ex.value)
    elseif ex isa Core.CodeInfo
        foreach(instruction -> mention!(mentions, instruction), ex.code)
    elseif ex isa Core.ReturnNode
        isdefined(ex, :val) && mention!(mentions, ex.val)
    elseif ex isa Core.GotoIfNot
        mention!(mentions, ex.cond)
    elseif ex isa Expr
        ex.head in (:meta, :method, :thunk, :toplevel, :using, :import, :export) && return mentions
        calls_a_library(ex) && push!(mentions.globals, FOREIGN_CALL)
        names_a_variable = ex.head === :call && ex.args[1] === GlobalRef(Core, :TypeVar)
        foreach(arg -> mention!(mentions, arg), names_a_variable ? ex.args[3:end] : ex.args)
    else
        mention_object!(mentions, ex)
    end
    return mentions
end

"A generated function may have no body but its generator."
mention_body!(mentions::Mentions, method::Method) =
    isdefined(method, :source) ? mention!(mentions, latest(Base.uncompressed_ir, method)) : mentions

function merge_mentions!(into::Mentions, from::Mentions)
    union!(into.globals, from.globals)
    union!(into.quoted, from.quoted)
    union!(into.in_main, from.in_main)
    append!(into.objects, from.objects)
end

function mention_object!(mentions::Mentions, object)
    object isa Union{Expr,Module,Type,String} || isbits(object) || push!(mentions.objects, object)
    return
end

"The global that an operand names, or `nothing`."
function global_named(code::Vector{Any}, mod::Module, operand)
    operand isa Core.SSAValue && (operand = code[operand.id])
    return operand isa Symbol ? GlobalRef(mod, operand) : operand isa GlobalRef ? operand : nothing
end

bare_name(name) = name isa GlobalRef ? name.name : name isa Symbol ? name : nothing

"""
    classify(code, mod, index) -> (kind, operands...)

What the instruction does to global state, in terms that are the same on every Julia.
"""
function classify(code::Vector{Any}, mod::Module, index::Int)
    ex = code[index]
    ex isa Expr || return (:other,)
    (; head, args) = ex
    if head === :method
        length(args) == 1 && return (:function, bare_name(args[1]))
        # A closure's method is marked by `false`; an overlay's by its table.
        table = args[1] isa Union{Symbol,GlobalRef,Bool,Nothing} ? nothing : args[1]
        return (:method, bare_name(args[1]), args[1] === false, table, args[2], args[3])
    elseif head === :thunk
        return (any(i -> i isa Core.ReturnNode && Meta.isexpr(i.val, :method), instructions(ex)) ? :other : :closure_type,)
    elseif head === :const && length(args) == 2
        return (:constant, bare_name(args[1]), args[2])
    elseif head === :(=) && bare_name(args[1]) !== nothing
        is_const = any(i -> Meta.isexpr(i, :const) && i.args[1] == args[1], code)
        is_const && !(args[2] isa Expr) && return (:constant, bare_name(args[1]), args[2])
        return (:assignment, bare_name(args[1]))
    elseif head === :globaldecl
        return (length(args) == 2 ? :typed_global : :assignment, bare_name(args[1]))
    elseif head in (:toplevel, :module, :using, :import, :export, :public)
        return (:toplevel,)
    end
    call = call_in(ex)
    callee = call === nothing ? nothing : call.args[1]
    callee == GlobalRef(Core, :set_binding_type!) && return (:typed_global, call.args[3].value)
    callee == GlobalRef(Core, :_equiv_typedef) && return (:same_type, call)
    callee == GlobalRef(Core, :_defaultctors) && return (:constructors, call.args[2], call.args[3])
    return (:other,)
end

function call_in(ex)
    Meta.isexpr(ex, :(=)) && (ex = ex.args[2])
    return Meta.isexpr(ex, :call) ? ex::Expr : nothing
end

"Whether the instruction keeps Julia from inferring the thunk, or compiling it for its loops."
function counts_as_definition(ex)
    ex isa Expr && !is_interpret_mark(ex) || return false
    ex.head in (:method, :thunk, :toplevel, :const, :copyast, :using, :import, :export, :module) && return true
    ex.head === :call && ex.args[1] == GlobalRef(Core, :_typebody!) && return true
    return any(counts_as_definition, ex.args)
end

"Whether Julia compiles a thunk with this instruction in it, whatever else it holds."
forces_compilation(ex) = ex isa Expr && (
    ex.head in (:foreigncall, :cfunction) || (ex.head === :meta && :force_compile in ex.args) ||
    (ex.head === :(=) && forces_compilation(ex.args[2]))
)

body_instructions(body) = body isa Core.CodeInfo ? body.code : Any[]

const is_same_type_definition = Core._equiv_typedef

"Defines a struct's default constructors, which 1.12 does outside lowered code."
add_default_constructors(type, source) = latest(getglobal(Core, :_defaultctors), type, source)
