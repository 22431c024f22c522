# Macro expansion, as Julia does it, but keeping each call whose result may differ next time.

"One call of a macro that could depend on more than its arguments."
struct MacroCall
    name::Any
    context::Module
    source::LineNumberNode
    arguments::Vector{Any}
    result::Any
end

mutable struct Expansion
    const mod::Module
    const calls::Vector{MacroCall}
    const names::Set{Symbol}
    "A macro made a line number part of what the code does."
    uses_lines::Bool
    "A macro threw, and is left for Julia to expand."
    incomplete::Bool
    "Takes the name and the expansion of each macro of Base's, and returns what stands for it."
    wrap::Function
end
Expansion(mod::Module) = Expansion(mod, MacroCall[], Set{Symbol}(), false, false, (_, expansion) -> expansion)

const EVALUATING_MACROS = Symbol.(("@static", "@enum"))
const LINE_MACROS = Symbol.(("@__LINE__", "@debug", "@info", "@warn", "@error", "@logmsg", "@macroexpand"))

"Returns `ex` with its macros expanded. `contexts` are the modules of the macros around it."
function expand!(expansion::Expansion, ex, contexts::Vector{Module} = Module[expansion.mod])
    ex isa Expr && !(ex.head in UNEXPANDED_HEADS) || return ex
    if ex.head === :quote
        return map_interpolated(inner -> expand!(expansion, inner, contexts), ex, 0)
    elseif ex.head === :macrocall
        return expand_call!(expansion, ex, contexts)
    elseif ex.head === :do && isexpr(ex.args[1], :macrocall)
        call = copy(ex.args[1]::Expr)
        insert!(call.args, 3, ex.args[2])
        return expand_call!(expansion, call, contexts)
    end
    is_escaped = ex.head === :escape && length(contexts) > 1
    inner = is_hygienic(ex) ? Module[contexts; ex.args[2]] : is_escaped ? contexts[1:end-1] : contexts
    return map_args(arg -> expand!(expansion, arg, inner), ex)
end

"Applies `transform` to the parts of a quote that are evaluated. `ex` lies within `depth` quotes."
function map_interpolated(transform, ex, depth::Int)
    ex isa QuoteNode && ex.value isa Expr && return QuoteNode(map_interpolated(transform, ex.value, depth))
    ex isa Expr || return ex
    inner = depth + (ex.head === :quote) - (ex.head === :$)
    return map_args(arg -> inner == 0 ? transform(arg) : map_interpolated(transform, arg, inner), ex)
end

function expand_call!(expansion::Expansion, call::Expr, contexts::Vector{Module})
    name, arguments = call.args[1], call.args[3:end]
    source = call.args[2] isa LineNumberNode ? call.args[2]::LineNumberNode : LineNumberNode(0)
    # `@doc` would expand its definition itself, unseen.
    is_documented(call) && (arguments[2] = expand!(expansion, arguments[2], contexts))
    callee = resolve(contexts[end], name)
    home = method_called(callee, Any[source; expansion.mod; arguments]).module
    symbol = something(last_name(name), :var"@")
    push!(expansion.names, symbol)
    is_fixed = Base.moduleroot(home) in (Core, Base, Test) && !(symbol in EVALUATING_MACROS)
    given = is_fixed ? arguments : Any[copy_syntax(argument) for argument in arguments]
    result = copy_syntax(latest(callee, source, expansion.mod, arguments...))
    is_fixed || push!(expansion.calls, MacroCall(name, contexts[end], source, given, copy_syntax(result)))
    expansion.uses_lines |= symbol in LINE_MACROS
    isexpr(result, :escape) && return expand!(expansion, result.args[1], contexts)
    expanded = hygienic(expand!(expansion, result, Module[contexts; home]), home, source)
    return is_fixed ? expansion.wrap(symbol, expanded) : expanded
end

function resolve(mod::Module, name)
    name isa Symbol && return value_of(mod, name)
    name isa GlobalRef && return value_of(name.mod, name.name)
    name isa Expr || return name  # a module that a macro spliced in; `eval` may be refused in the macro's own
    is_qualified = isexpr(name, :., 2) && name.args[2] isa QuoteNode
    return is_qualified ? latest(getproperty, resolve(mod, name.args[1]), name.args[2].value) : Core.eval(mod, name)
end

"Calls each kept macro again, on the line that `moved` gives, to see whether its result stands."
function expands_the_same(expansion::Expansion, moved)
    expansion.incomplete && return false
    return all(expansion.calls) do call
        source = LineNumberNode(moved(call.source.line)::Int, call.source.file)
        arguments = Any[copy_syntax(argument) for argument in call.arguments]
        try
            equivalent(call.result, latest(resolve(call.context, call.name), source, expansion.mod, arguments...))
        catch
            false
        end
    end
end

"What one of `EVALUATING_MACROS` evaluates as it expands."
function evaluated_part(arguments::Vector{Any})
    is_branch(ex) = isexpr(ex, (:if, :elseif, :&&, :||))
    conditions(ex) =
        is_branch(ex) ? Expr(:block, ex.args[1], (conditions(arg) for arg in ex.args[2:end] if is_branch(arg))...) : ex
    return Expr(:block, map(conditions, arguments)...)
end
