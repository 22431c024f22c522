# Bringing the loaded packages up to date, where that provably equals a fresh load. Every doubt
# ends in `stale`, which ends the process, so no step here has to be undone.

"Applies the changes to `paths`. If a file does not parse, it applies none and returns the error."
function patch!(paths::Set{String})
    parsed = Tuple{SourceFile,String,Vector{Form}}[]
    broken = nothing
    check_not_loaded(sort!(String[path for path in paths if !haskey(PACKAGES.files, path)]))
    for path in sort!(String[path for path in paths if haskey(PACKAGES.files, path)])
        files = PACKAGES.files[path]
        isfile(path) || stale("$(relative(path)) was removed")
        text = read(path, String)
        report_read(path, text)
        text == files[1].text && continue
        forms = parse_file(text, path)
        error = first_syntax_error(forms, path)
        error === nothing || (broken = error; continue)
        length(files) == 1 || stale("$(relative(path)) changed, and it is included more than once")
        push!(parsed, (files[1], text, forms))
    end
    # A broken file only matters if it is still included, which the other edits decide.
    broken === nothing || (foreach(((file, _, forms),) -> match_entries(file, forms), parsed); return broken)
    invalidated = invalidated_by() do
        apply_with_sequels!(evaluating_again(collect(PACKAGES.outdated)))
        empty!(PACKAGES.outdated)
        edit = Edit()
        for (file, text, forms) in parsed
            diff!(edit, file, forms)
            file.text = text
        end
        apply_with_sequels!(edit)
    end
    recompile_alongside(invalidated)
    return nothing
end

function apply_with_sequels!(edit::Edit)
    apply!(edit)
    apply!(evaluating_again([rivals_in(edit); generators_served_by(edit)]))
end

function check_not_loaded(paths::Vector{String})
    for path in paths
        was_read = path in PACKAGES.dependencies || dirname(path) in PACKAGES.dependencies
        was_read && stale("$(relative(path)) changed, and it was read while loading")
    end
    index = findfirst(!is_test_code, paths)
    index !== nothing && may_have_read_files() &&
        stale("$(relative(paths[index])) changed, and the package reads files while loading")
    return
end

function apply!(edit::Edit)
    foreach(check_order, edit.reordered)
    isempty(edit.removed) && isempty(edit.added) && return
    added = sort!(Entry[entry for (entry, _) in edit.added]; by = load_position)
    edited = first(isempty(edit.added) ? edit.removed : edit.added)[1]
    PACKAGES.has_own_task && stale("a task that was started while loading would not see the edit ($(place(edited)))")
    foreach(((entry, _),) -> check_removable(entry), edit.removed)
    foreach(((entry, previous),) -> check_repeatable(entry, previous), edit.rewritten)
    foreach(((entry, _),) -> retract!(entry), edit.removed)
    PACKAGES.patching = true
    foreach(entry -> add!(entry, haskey(edit.rewritten, entry)), added)
    PACKAGES.patching = false
    check_side_effects(edit, added)
    check_signatures(edit)
    empty!(PACKAGES.shadowed)
    check_names(edit)
    note_patched!(added)
end

refuse(entry::Entry, why::String) = stale("$(description(entry.ex)) changed, and $why ($(place(entry)))")

function check_removable(entry::Entry)
    entry.obstacle === nothing || refuse(entry, entry.obstacle)
    entry.ran_at_load && refuse(entry, "it ran while loading")
end

"Whether evaluating a statement again now does what it would have done in its place."
function check_repeatable(entry::Entry, previous::Entry)
    (; mod, mentions, assigns, declares) = previous.statement
    if is_rebindable(entry.ex)
        any(name -> was_read_at_load(name, previous), declares) && refuse(entry, "it was read while loading")
    elseif !isempty(assigns) || :include in mentions.globals || any(name -> can_change(mod, name), mentions.globals)
        refuse(entry, "the code around it depends on the state of the load")
    end
end

function can_change(mod::Module, name::Symbol)
    haskey(PACKAGES.declarers, name) && is_bound(mod, name) || return false
    value = value_of(mod, name)
    is_fixed = value isa Union{Function,RuntimeObject,Tuple{Vararg{RuntimeObject}}} || isbits(value)
    return !(is_constant(mod, name) && is_fixed)
end

function retract!(entry::Entry)
    unregister!(entry)
    for method in entry.methods
        delete!(PACKAGES.entry_of, method)
        is_overwritten(method) || remove_method(method)
    end
    foreach(((mod, docstring),) -> remove_docstring(mod, docstring), entry.docstrings)
end

function add!(entry::Entry, is_rewritten::Bool)
    lower!(entry.statement, entry, entry.ex)
    is_rewritten || is_movable(entry) || stale("$(description(entry.ex)) was added ($(place(entry)))")
    try
        as_precompiling(() -> evaluate!(entry), false)
    catch
        stale("$(description(entry.ex)) could not be evaluated in place ($(place(entry)))")
    end
    entry.obstacle === nothing || refuse(entry, entry.obstacle)
end

"A macro can register what it defines, and a statement can do anything."
function check_side_effects(edit::Edit, added::Vector{Entry})
    uses_macros(entry::Entry) = !isempty(entry.statement.expansion.calls)
    suspects = filter(entry -> uses_macros(entry) || runs_code(entry), added)
    isempty(suspects) || isempty(changes(BASELINE)) || refuse(suspects[1], "evaluating it changes the package's state")
    macros = Set{Any}(last_name(call.name) for entry in added for call in entry.statement.expansion.calls)
    for (entry, _) in edit.removed, call in entry.statement.expansion.calls
        last_name(call.name) in macros && continue
        push!(macros, last_name(call.name))
        is_harmless = expands_the_same(entry.statement.expansion, identity) && isempty(changes(BASELINE))
        is_harmless && !keeps_state(last_name(call.name)) || refuse(entry, "its macro may have recorded it")
    end
end

"Whether one of the package's functions, or anything it calls, refers to a global that can change."
function keeps_state(name)
    names = add_reachable!(Set{Symbol}([something(name, :_)]))
    return any(name -> any(entry -> can_change(entry.statement.mod, name), get(PACKAGES.declarers, name, Entry[])), names)
end

"Checks each signature that came, went or moved. A new body alone changes no call's target."
function check_signatures(edit::Edit)
    old, new = named_methods(edit.removed), named_methods(edit.added)
    gone = without_twins(old, new)
    changed = [gone; without_twins(new, old)]
    isempty(changed) && return
    names = load_time_names()
    for (entry, method) in changed
        is_movable(entry) || refuse(entry, "it defines other methods than before")
        is_contested(method) && refuse(entry, "another definition has its signature")
        could_catch_load_time_call(method, names) && refuse(entry, "it may have been called while loading")
    end
    for (entry, method) in gone
        sees_deleted_methods() && refuse(entry, "the suite's checks would still see the old method")
        reopen_ambiguities(method)
    end
end

"By stretch and function."
const NamedMethods = Dict{Tuple{Stretch,Symbol},Vector{Pair{Entry,Method}}}

function named_methods(side::Vector{Pair{Entry,Stretch}})
    found = NamedMethods()
    for (entry, stretch) in side, method in filter(is_named, entry.methods)
        push!(get!(Vector{Pair{Entry,Method}}, found, (stretch, function_name(method))), entry => method)
    end
    return found
end

function without_twins(side::NamedMethods, other::NamedMethods)
    has_twin(key, method::Method) = haskey(other, key) && any(((_, twin),) -> same_type(twin.sig, method.sig), other[key])
    return Pair{Entry,Method}[item for (key, items) in side for item in items if !has_twin(key, item[2])]
end

"Some checks walk Julia's method tables, where a deleted method stays."
sees_deleted_methods() =
    any(id -> id.name == "Aqua", keys(loaded_packages())) ||
    any(scope -> :detect_unbound_args in scope.touched, values(SUITE.scopes))

function check_names(edit::Edit)
    for (entry, _) in edit.removed, name in entry.statement.declares
        mod = entry.statement.mod
        is_gone = !is_declared(mod, name) && !is_generated_name(name) && is_own(mod, name)
        is_gone && stale("function $name was removed ($(place(entry)))")
    end
    before = Dict{Tuple{Stretch,Int},Entry}((stretch, entry.index) => entry for (entry, stretch) in edit.removed)
    for (entry, stretch) in edit.added
        needed, previous = needed_names(entry), get(before, (stretch, entry.index), nothing)
        foreach(name -> name in PACKAGES.rebound && refuse(entry, "$name is defined twice"), needed)
        is_as_before = previous !== nothing && needed ⊆ needed_names(previous)
        is_movable(entry) && !is_as_before && check_order(entry)
    end
end

needed_names(entry::Entry) = filter!(
    !is_generated_name,
    union!(add_mentions!(Set{Symbol}(), entry.statement.mentions), entry.statement.declares, entry.statement.expansion.names),
)

"A definition that works now must also work at its place in a fresh load."
function check_order(entry::Entry)
    for name in needed_names(entry)
        is_available(entry, name) || stale("$(description(entry.ex)) may come before $name ($(place(entry)))")
    end
end

function is_available(entry::Entry, name::Symbol)
    (; mod, mentions, declares, expansion) = entry.statement
    declarers = filter(other -> other !== entry, get(PACKAGES.declarers, name, Entry[]))
    is_first(entries::Vector{Entry}) = isempty(entries) || any(other -> precedes(other, entry), entries)
    if is_own(mod, name)
        is_function = value_of(mod, name) isa Function
        is_function && name in declares && all(is_movable, declarers) && return true
        return is_first(filter!(other -> other.statement.mod === mod && (is_function || !is_movable(other)), declarers))
    end
    is_first(filter!(other -> is_own(other.statement.mod, name), declarers)) || return false
    name in mentions.globals || name in declares || name in expansion.names || return true
    imports = filter(other -> other.statement.mod === mod, PACKAGES.imports)
    naming = filter(other -> name in symbols(other.ex), imports)
    isempty(naming) || return is_first(naming)
    needs_no_import = !is_bound(mod, name) || is_exported(Base, name) || is_exported(Core, name)
    return needs_no_import || all(other -> precedes(other, entry), imports)
end

"What a patch evaluates runs at load time in a fresh process."
function note_patched!(added::Vector{Entry})
    names = reachable_from(added)
    for name in names, entry in get(PACKAGES.definers, name, Entry[])
        entry.ran_at_load |= is_reached(entry, names)
    end
    for entry in added
        entry.ran_at_load |= any(was_used, entry.methods)
        cover_literals!(entry)
        foreach(name -> cover_global!(BASELINE, entry.statement.mod, name), entry.statement.declares)
        foreach(name -> backdate(entry.statement.mod, name), entry.statement.declares)
        foreach(method -> push!(RUN.edited, function_name(method)), entry.methods)
    end
    advance_generators(added)
end
