# Test code's definitions outlive their run, so that what was compiled for them does too. Until a
# run reaches one again it is *pending*. A pending definition is harmless while no code refers to
# it, and is taken away just before any does; so no test can tell this from a fresh process.

"Prepares for code that refers to the names of `checkpoint`."
function reach(code::TestCode, checkpoint::Checkpoint)
    (; mod, mentions, assigns) = code.statement
    scope = get(SUITE.scopes, mod, nothing)
    scope === nothing && return
    is_read(name::Symbol) = !(name in assigns) && (name in mentions.in_main || !(name in mentions))
    foreach(name -> need!(scope, name, is_read(name)), checkpoint.needed)
    foreach(name -> touch!(scope, name, is_read(name)), checkpoint.used)
    for name in checkpoint.extended
        is_pending(scope, name) && !is_function_in(mod, name) && hide!(scope, name)
        check_imported(scope, name)
        check_extensible(scope, name)
    end
end

"A barrier that nothing called for would hide the tests' own errors of world age."
function reach_moves_world(code::TestCode, checkpoint::Checkpoint)
    before = current_world()
    reach(code, checkpoint)
    return current_world() != before
end

"`by_name` says that the code names the global itself, and does not merely hold a symbol."
function need!(scope::Scope, name::Symbol, by_name::Bool)
    is_pending(scope, name) && hide!(scope, name)
    if by_name
        check_imported(scope, name)
        check_not_shadowed(scope, name)
        # Julia 1.10 compiles in that a variable has a value.
        BINDINGS_HAVE_WORLDS || name in scope.variables && !is_bound(scope.mod, name) && recompile_users(scope.mod, name)
    elseif parentmodule(scope.mod) !== scope.mod && haskey(SUITE.scopes, parentmodule(scope.mod))
        need!(SUITE.scopes[parentmodule(scope.mod)], name, false)
    end
    return
end

function touch!(scope::Scope, name::Symbol, by_name::Bool)
    need!(scope, name, by_name)
    name in scope.touched && return
    push!(scope.touched, name)
    name in SOLITARY_WORDS && stop_recompiling()
    name in TESTS_LINE_WORDS && note_look_at_lines()
    for definition in copy(get(SUITE.by_owner, name, Definition[]))
        for owner in definition.owners
            home = SUITE.scopes[owner.mod]
            owner.name === name && home.run == RUN.number && push!(home.touched, name)
        end
        is_reachable(definition) && expose!(definition)
    end
    touch_related_types!(scope, name)
    name === :names && by_name && expose_scope!(scope)
    name === :subtypes ? hide_pending_subtypes!() : name in REFLECTION_WORDS && retract_pending_extensions!()
    return
end

"A value of a type also calls the methods of its supertypes, and of the types that it is made of."
function touch_related_types!(scope::Scope, name::Symbol)
    is_bound(scope.mod, name) && !Base.isdeprecated(scope.mod, name) || return
    type = Base.unwrap_unionall(value_of(scope.mod, name))
    type isa DataType && haskey(SUITE.scopes, home_of(type.name)) || return
    for related in related_types(type)
        home = get(SUITE.scopes, home_of(related), nothing)
        home === nothing || touch!(home, source_name(related), false)
    end
end

"Code that lists a module's names can call any of them."
function expose_scope!(scope::Scope)
    hide_pending!(scope)
    foreach(name -> touch!(scope, name, false), collect(keys(scope.names)))
    is_listed(name::Symbol) = !(name in scope.variables) && !is_bound(scope.mod, name)
    BINDINGS_HAVE_WORLDS || !any(is_listed, scope.former) || stale("`names` would list a removed definition ($(here()))")
end

"Functions that find definitions without being told their names."
const REFLECTION_WORDS = (:subtypes, :methods, :methodswith, :detect_ambiguities, :detect_unbound_args)

function is_reachable(definition::Definition)
    return all(definition.owners) do owner
        home = SUITE.scopes[owner.mod]
        home.run == RUN.number && owner.name in home.touched
    end
end

"Code may now call the definition: it must be gone if it is pending, and else so must all that it refers to."
function expose!(definition::Definition)
    is_pending(definition) && return retract!(definition)
    foreach(owner -> touch_related_types!(SUITE.scopes[owner.mod], owner.name), definition.owners)
    scope = get(SUITE.scopes, definition.site.statement.mod, nothing)
    scope === nothing && return
    (; mentions) = definition.site
    foreach(name -> touch!(scope, name, name in mentions.in_main), mentions.globals)
    foreach(name -> touch!(scope, name, false), mentions.quoted)
end

function hide_pending!(scope::Scope)
    foreach(name -> is_pending(scope, name) && hide!(scope, name), collect(keys(scope.names)))
    for definition::Definition in collect(scope.definitions)
        !definition.site.is_closure && is_pending(definition) && retract!(definition)
    end
end

function hide_pending_subtypes!()
    for scope in values(SUITE.scopes), name in collect(keys(scope.names))
        type = is_pending(scope, name) ? Base.unwrap_unionall(value_of(scope.mod, name)) : nothing
        type isa DataType && supertype(type) !== Any && hide!(scope, name)
    end
end

"The tests' own functions have to be named to be looked into; others' do not."
function retract_pending_extensions!()
    for definition in unique(values(SUITE.definitions))
        is_pending(definition) && !haskey(SUITE.scopes, home_of(callee_of(definition.signature))) && retract!(definition)
    end
end

function hide!(scope::Scope, name::Symbol)
    delete!(scope.names, name)
    push!(scope.former, name)
    for definition in copy(get(SUITE.by_owner, name, Definition[]))
        GlobalRef(scope.mod, name) in definition.owners && retract!(definition)
    end
    value = value_of(scope.mod, name)
    value isa Module && parentmodule(value) === scope.mod && nameof(value) === name && (scope.shelved[name] = value)
    counting_worlds(() -> undeclare(scope.mod, name))
    BINDINGS_HAVE_WORLDS || recompile_users(scope.mod, name)
    return
end

"Does by hand what Julia 1.12 does when a constant is replaced."
function recompile_users(home::Module, name::Symbol)
    is_user(definition::Definition) = name in definition.site.mentions && can_name(definition.site.statement.mod, home)
    for definition in unique(Iterators.filter(is_user, values(SUITE.definitions)))
        retract!(definition)
        is_pending(definition) && !definition.site.is_closure || install!(definition)
    end
end

function counting_worlds(f)
    before = current_world()
    result = f()
    SUITE.world_steps += current_world() - before
    return result
end

function install!(definition::Definition)
    definition.methods = counting_worlds(() -> definition.define(definition.signature))::Vector{Method}
    push!(definition.site.made, definition)
    scope = get(SUITE.scopes, definition.site.statement.mod, nothing)
    scope === nothing || push!(scope.definitions, definition)
    foreach(method -> SUITE.definitions[method] = definition, definition.methods)
    foreach(owner -> push!(get!(Vector{Definition}, SUITE.by_owner, owner.name), definition), definition.owners)
    return definition
end

function remove_defined(method::Method)
    delete!(SUITE.definitions, method)
    counting_worlds(() -> remove_method(method))
end

function retract!(definition::Definition)
    for method in splice!(definition.methods, eachindex(definition.methods))
        remove_defined(method)
        definition.site.is_closure || counting_worlds(() -> reopen_ambiguities(method))
    end
    filter!(other -> other !== definition, definition.site.made)
    scope = get(SUITE.scopes, definition.site.statement.mod, nothing)
    scope === nothing || delete!(scope.definitions, definition)
    foreach(owner -> filter!(other -> other !== definition, SUITE.by_owner[owner.name]), definition.owners)
end

function owners_of(signature)
    is_owner(type::Core.TypeName) = haskey(SUITE.scopes, home_of(type)) && !is_generated_name(source_name(type))
    types = filter!(is_owner, required_types(signature))
    return unique!(GlobalRef[GlobalRef(home_of(type), source_name(type)) for type in types])
end

"Reuses what `site` defined for `signature` in an earlier run, or else calls `define` with the signature."
function replay!(define::Function, site::Site, signature, captures::UInt, volatile::Bool)
    index = findfirst(made -> same_type((made::Definition).signature, signature), site.made)
    if index === nothing || site.made[index].captures != captures
        owners = site.is_closure ? GlobalRef[] : owners_of(signature)
        definition = install!(Definition(site, signature, captures, define, owners, volatile, Method[], RUN.number))
        definition.volatile |= any(is_generated, definition.methods) || (isempty(owners) && !site.is_closure)
    else
        definition = site.made[index]::Definition
        definition.run = RUN.number
    end
    site.is_closure || (is_reachable(definition) && expose!(definition))
    return
end

function on_method(code::TestCode, site::Site, table, header::Core.SimpleVector, body)
    mod = site.statement.mod
    site.name === nothing || note_name!(mod, site.name)
    captures = site.is_closure || body isa Core.CodeInfo ? UInt(0) : shape(body)
    replay!(site, header_signature(header), captures, site.is_closure && code.grows_a_closure) do signature
        table === nothing && make_room(method_with(signature))
        Method[add_method(mod, table, header, body)]
    end
end

make_room(::Nothing) = nothing
function make_room(method::Method)
    definition = get(SUITE.definitions, method, nothing)
    definition === nothing && return spend("the tests overwrote a method of $(function_name(method)) ($(here()))")
    length(definition.methods) == 1 && return retract!(definition)
    # One default constructor goes and the other stays, so the next run has to make both again.
    filter!(other -> other !== method, definition.methods)
    definition.volatile = true
    remove_defined(method)
end

function on_constructors(::TestCode, site::Site, type, source)
    replay!(site, Core.apply_type(Tuple, Core.apply_type(Type, type)), UInt(0), false) do signature
        name = callee_of(signature)
        for other in copy(get(SUITE.by_owner, name.name, Definition[]))
            callee_of(other.signature) === name && retract!(other)
        end
        default_constructors(name.wrapper, source)
    end
end

function note_name!(mod::Module, name::Symbol)
    (is_generated_name(name) || !is_own(mod, name)) && return
    scope = get(SUITE.scopes, mod, nothing)
    scope === nothing || (scope.names[name] = RUN.number)
    return
end

function on_constant(::TestCode, mod::Module, name::Symbol, value)
    scope = get(SUITE.scopes, mod, nothing)
    is_kept = scope !== nothing && is_pending(scope, name) && value_of(mod, name) === value
    if !is_kept
        scope !== nothing && is_pending(scope, name) && hide!(scope, name)
        counting_worlds(() -> declare_constant(mod, name, value))
    end
    scope === nothing || (scope.names[name] = RUN.number)
    return value
end

function on_function(::TestCode, mod::Module, name::Symbol)
    result = counting_worlds(() -> declare_function(mod, name))
    note_name!(mod, name)
    return result
end

on_same_type(::TestCode, type::Core.TypeName) = note_name!(home_of(type), type.name)
on_docstring(::TestCode, mod::Module, docstring::DocEntry) = push!(SUITE.docstrings, (mod, docstring))
