# Routes whatever a lowered statement defines through its owner, which implements:
#
#   on_method(owner, site, table, header, body)   on_constant(owner, mod, name, value)
#   on_function(owner, mod, name)                 on_constructors(owner, site, type, source)
#   on_same_type(owner, type)                     on_typed_global(owner, mod, name)
#   on_docstring(owner, mod, entry)               on_eval(owner, mod, ex)
#   substitute(owner, function, in_method)

"A place in lowered code that defines methods."
mutable struct Site
    const statement::Statement
    "The function's name, where the definition declares it."
    const name::Union{Symbol,Nothing}
    const is_closure::Bool
    "Of the method's body."
    const mentions::Mentions
    "What it has defined so far; the owner chooses the form."
    const made::Vector{Any}
end

callback(f, args...) = Expr(:call, pinned, f, args...)

function instrument!(statement::Statement, owner::Owner, thunk::Expr)
    mod, code = statement.mod, instructions(thunk)
    statement.has_definitions = any(counts_as_definition, code)
    statement.must_compile = any(forces_compilation, code)
    mention!(statement.mentions, thunk.args[1])
    filter!(object -> !is_workers(object), statement.mentions.objects)
    actions = Any[classify(code, mod, index) for index in eachindex(code)]
    with_methods = Set{Any}(action[2] for action in actions if action[1] === :method)
    closures = Mentions()
    foreach(action -> action[1] === :method && action[3] && mention!(closures, action[6]), actions)
    append!(statement.only_in_closures, setdiff(closures.globals, statement.mentions.globals))
    merge_mentions!(statement.mentions, closures)
    substitute_calls!(code, mod, owner, false)
    for (index, action) in enumerate(actions)
        kind = action[1]::Symbol
        kind === :other && continue
        kind in (:function, :constant) && push!(statement.declares, action[2])
        kind in (:assignment, :typed_global) && push!(statement.assigns, action[2])
        if kind === :method
            code[index] = method_call(statement, owner, closures, Base.tail(action)...)
        elseif kind === :function && !(action[2] in with_methods)
            code[index] = callback(on_function, owner, mod, QuoteNode(action[2]))
        elseif kind === :constant
            code[index] = callback(on_constant, owner, mod, QuoteNode(action[2]), action[3])
        elseif kind === :closure_type
            code[index] = callback(define_once, mod, Ref{Any}(code[index]))
        elseif kind === :same_type
            splice!(action[2].args, 1, Any[pinned, check_same_type, owner])
        elseif kind === :constructors
            site = Site(statement, nothing, false, Mentions(), Any[])
            code[index] = callback(on_constructors, owner, site, action[2], action[3])
        elseif kind === :typed_global
            on_typed_global(owner, mod, action[2])
        elseif kind === :toplevel
            code[index] = callback(on_eval, owner, mod, QuoteNode(code[index]))
        end
    end
    return
end

is_workers(object) = parentmodule(typeof(object)) === @__MODULE__

function method_call(statement::Statement, owner::Owner, closures::Mentions, name, is_closure::Bool, table, header, body)
    is_literal = body isa Core.CodeInfo
    # A body that captures variables is put together by the top-level code.
    mentions = is_literal ? mention!(Mentions(), body) : statement.mentions
    # A closure is defined beside the method that holds it, under a name that leads nowhere.
    is_closure || any(is_generated_name, mentions.globals) && merge_mentions!(mentions, closures)
    substitute_calls!(body_instructions(body), statement.mod, owner, true)
    site = Site(statement, name, is_closure, mentions, Any[])
    return callback(on_method, owner, site, table, header, is_literal ? QuoteNode(body) : body)
end

function substitute_calls!(code::Vector{Any}, mod::Module, owner::Owner, in_method::Bool)
    for instruction in code
        call = call_in(instruction)
        call === nothing && continue
        if call.args[1] === add_docstring && !in_method
            splice!(call.args, 1, Any[pinned, document, owner])
            continue
        end
        callee = global_named(code, mod, call.args[1])
        replacement = callee === nothing ? nothing : substitute(owner, callee, in_method)
        replacement === nothing || splice!(call.args, 1, Any[pinned, replacement, owner, call.args[1]])
    end
end

"Stands in for a call of anything named `eval`."
function call_eval(owner::Owner, callee, args...)
    if is_serving() && callee === Core.eval && length(args) == 2 && args[1] isa Module
        return on_eval(owner, args[1], args[2])
    end
    mod = is_serving() && length(args) == 1 ? module_of_eval(callee) : nothing
    return mod === nothing ? latest(callee, args...) : on_eval(owner, mod, args[1])
end

function define_once(mod::Module, thunk::Ref{Any})
    thunk[] === nothing || Core.eval(mod, thunk[])
    thunk[] = nothing
end

function check_same_type(owner::Owner, old, new)
    is_same = is_same_type_definition(old, new)::Bool
    is_same && on_same_type(owner, (Base.unwrap_unionall(old)::DataType).name)
    return is_same
end

function document(owner::Owner, mod::Module, binding, text, signature = Union{})
    on_docstring(owner, docstring_home(mod, binding), DocEntry(binding, signature, text))
    return latest(add_docstring, mod, binding, text, signature)
end

declare_function(mod::Module, name::Symbol) = Core.eval(mod, Expr(:function, name))

function declare_constant(mod::Module, name::Symbol, value)
    Core.eval(mod, Expr(:const, Expr(:(=), name, QuoteNode(value))))
    return value
end

"Defines a struct's default constructors, and returns them."
function default_constructors(type, source)
    world = current_world()
    add_default_constructors(type, source)
    variable = TypeVar(:T, type)
    signature = Tuple{UnionAll(variable, Type{variable}),Vararg{Any}}
    return filter!(method -> world_of(method) > world, methods_overlapping(signature))
end
