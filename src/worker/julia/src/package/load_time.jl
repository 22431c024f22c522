# What loading depended on. An edit to any of it cannot be patched: a fresh load would have
# computed something else, and nobody knows where the old results went.

const FILE_WORDS = Symbol.((
    "@__DIR__", "@__FILE__", "pkgdir", "pathof", "open", "read", "readline", "readlines", "eachline",
    "readchomp", "countlines", "readdir", "walkdir", "isfile", "isdir", "ispath", "stat", "filesize",
    "mtime", "parsefile", "readdlm", "evalfile",
))

"Whether evaluating the entry does more than declare something."
function runs_code(entry::Entry)
    ex = undocumented(entry.ex)
    (entry.statement.only_methods || is_workload(entry)) && return false
    (is_toplevel_form(ex) || is_type_definition(ex) || is_rebindable(ex)) && return false
    return !(isexpr(ex, :call) && symbols(ex) ⊆ (:include, :joinpath, Symbol("@__DIR__")))
end

function add_mentions!(names::Set{Symbol}, mentions::Mentions)
    union!(names, mentions.globals)
    return union!(names, mentions.quoted)
end

"Adds the names that evaluating the entry may call or read."
function add_evaluated!(names::Set{Symbol}, entry::Entry)
    (; statement) = entry
    is_workload(entry) && return names
    if runs_code(entry)
        add_mentions!(names, statement.mentions)
        return union!(names, statement.expansion.names)
    end
    for call in statement.expansion.calls
        push!(names, something(last_name(call.name), :_))
        last_name(call.name) in EVALUATING_MACROS && symbols!(names, evaluated_part(call.arguments))
    end
    # A signature can call a function, or hand it to another.
    for name in statement.mentions.globals
        name in statement.only_in_closures && continue
        name in statement.declares || !haskey(PACKAGES.declarers, name) || !is_function_in(statement.mod, name) ||
            only_dispatches_on(entry, name) || push!(names, name)
    end
    return names
end

"Whether the entry's signatures have no use for the function `name` but `::typeof(name)`."
function only_dispatches_on(entry::Entry, name::Symbol)
    is_dispatch(ex) = isexpr(ex, :(::)) && isexpr(ex.args[end], :call, 2) &&
        ex.args[end].args[1] === :typeof && last_name(ex.args[end].args[2]) === name
    is_used(ex) = last_name(ex) === name || (ex isa Expr && !is_dispatch(ex) && any(is_used, ex.args))
    signatures = skeleton(entry.ex)
    return isempty(entry.statement.expansion.calls) && contains_form(is_dispatch, signatures) && !is_used(signatures)
end

is_function_in(mod::Module, name::Symbol) = is_bound(mod, name) && value_of(mod, name) isa Function

"Every name that loading may have called or read."
function load_time_names()
    names = Set{Symbol}([:__init__])
    for entry in all_entries()
        add_evaluated!(names, entry)
        entry.ran_at_load && union!(add_mentions!(names, entry.bodies), entry.statement.expansion.names)
    end
    return names
end

"Grows `names` by all that the package's functions of those names mention."
function add_reachable!(names::Set{Symbol})
    pending = collect(names)
    while !isempty(pending)
        for bodies in bodies_of(pop!(pending)), name in bodies.globals ∪ bodies.quoted
            name in names || (push!(names, name); push!(pending, name))
        end
    end
    return names
end

function bodies_of(name::Symbol)
    bodies = Mentions[entry.bodies for entry in get(PACKAGES.definers, name, Entry[])]
    return haskey(PACKAGES.unowned, name) ? push!(bodies, PACKAGES.unowned[name]) : bodies
end

"Base calls such a method on the package's behalf, with no name in the package's code to show it."
extends_foreign_function(method::Method) = !(home_of(callee_of(method.sig)) in PACKAGES.modules)

"""
Marks what ran while `evaluated` were evaluated. Julia records that a method was used, but not
when: for those in `used_before`, this goes by what the evaluated code can reach.
"""
function note_what_ran!(evaluated::Vector{Entry}, used_before::Base.IdSet{Entry})
    names = isempty(used_before) ? Set{Symbol}() : reachable_from(evaluated)
    for entry in all_entries()
        entry.ran_at_load |= entry in used_before ? is_reached(entry, names) : any(was_used, entry.methods)
    end
end

function reachable_from(evaluated::Vector{Entry})
    names = Set{Symbol}()
    for entry in evaluated
        add_evaluated!(names, entry)
        (:__init__ in entry.statement.declares || any(was_used, entry.methods)) && add_mentions!(names, entry.bodies)
    end
    return add_reachable!(names)
end

is_reached(entry::Entry, names::Set{Symbol}) = any(entry.methods) do method
    was_used(method) && (function_name(method) in names || (extends_foreign_function(method) && involves(method.sig, names)))
end

"Whether a call matching `signature` needs one of the package's types that `names` can make."
involves(signature, names::Set{Symbol}) = any(required_types(signature)) do type
    home_of(type) in PACKAGES.modules && (source_name(type) in names || (isabstracttype(type.wrapper) && names_a_type(names)))
end

names_a_type(names::Set{Symbol}) = any(names) do name
    any(entry -> is_type_definition(undocumented(entry.ex)), get(PACKAGES.declarers, name, Entry[]))
end

"Whether a call made while loading could have gone otherwise, with or without `changed`."
function could_catch_load_time_call(changed::Method, names::Set{Symbol})
    signature = changed.sig
    source_name(callee_of(signature)) in names && return true
    is_piracy = !any(type -> home_of(type) in PACKAGES.modules, required_types(signature))
    return any(get(PACKAGES.shadowed, changed, Method[])) do method
        was_used_for(method, signature) || return false
        entry = get(PACKAGES.entry_of, method, nothing)
        entry === nothing ? (is_piracy ? length(names) > 1 : involves(signature, names)) : entry.ran_at_load
    end
end

may_have_read_files() = !isdisjoint(FILE_WORDS, load_time_names())

"Whether `ex` defines a constant that Julia can replace in place, with a value that runs no user code."
function is_rebindable(ex)
    ex = undocumented(ex)
    return is_constant_definition(ex) && ex.args[1].args[1] isa Symbol && is_literal(ex.args[1].args[2])
end

function is_literal(ex)
    ex isa Expr || return ex isa Union{Number,String,Char} || (ex isa QuoteNode && ex.value isa Symbol)
    ex.head === :tuple && return all(is_literal, ex.args)
    is_arithmetic = ex.head === :call && ex.args[1] in (:+, :-, :*, :/, :÷, :^, :<<, :>>, :|, :&)
    return is_arithmetic && !haskey(PACKAGES.declarers, ex.args[1]) && all(is_literal, ex.args[2:end])
end

"Whether a definition or any code that ran at load time may have read the constant `name`."
function was_read_at_load(name::Symbol, own::Entry)
    names = union!(load_time_names(), all_generator_names())
    (name in names || :names in names) && return true
    return any(all_entries()) do entry
        entry !== own && (name in entry.statement.mentions ||
            any(call -> name in symbols(Expr(:block, call.arguments...)), entry.statement.expansion.calls))
    end
end
