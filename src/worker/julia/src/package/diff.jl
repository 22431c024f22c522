# What changed in one file of a package, statement by statement.

"""
An entry's place among the statements that are not method definitions. Methods can move freely
within one stretch, since no code runs between them.
"""
const Stretch = Tuple{SourceFile,Int}

struct Edit
    removed::Vector{Pair{Entry,Stretch}}
    added::Vector{Pair{Entry,Stretch}}
    "For a statement that does more than define methods, its new text and the entry that it replaces."
    rewritten::IdDict{Entry,Entry}
    "Entries that stay, in a file whose order changed."
    reordered::Vector{Entry}
    "Entries to evaluate again, though their text is the same."
    outdated::Base.IdSet{Entry}
end
Edit() = Edit([], [], IdDict{Entry,Entry}(), Entry[], Base.IdSet{Entry}())

is_movable(entry::Entry) = entry.statement.only_methods

"Replaces the entries of `file` with those of `forms`, and adds the difference to `edit`."
function diff!(edit::Edit, file::SourceFile, forms::Vector{Form})
    old = Vector{Entry}(file.entries)
    new, matches = match_entries(file, forms, edit)
    old_stretch = IdDict{Entry,Int}(zip(old, cumsum(Int[!is_movable(entry) for entry in old])))
    stretch, last_index, in_order, kept = 0, 0, true, Entry[]
    for (index, entry) in enumerate(new)
        previous = get(matches, entry, nothing)
        if previous !== nothing && !is_movable(previous)
            stretch += 1
            old_stretch[previous] == stretch || stale("$(description(entry.ex)) moved ($(place(entry)))")
        end
        is_same = previous !== nothing && !haskey(edit.rewritten, entry) && !(previous in edit.outdated)
        if is_same && old_stretch[previous] == stretch && follow!(previous, entry)
            in_order &= previous.index > last_index
            last_index = previous.index
            new[index] = previous
            push!(kept, previous)
        else
            previous === nothing || is_movable(previous) || (edit.rewritten[entry] = previous)
            push!(edit.added, entry => (file, stretch))
        end
    end
    stays = Base.IdSet{Entry}(kept)
    append!(edit.removed, entry => (file, old_stretch[entry]) for entry in old if !(entry in stays))
    in_order || append!(edit.reordered, filter(is_movable, kept))
    foreach(index -> new[index].index = index, eachindex(new))
    file.entries = new
    return
end

"The edit that evaluates `entries` again. They are read anew, as their syntax has the lines of an earlier time."
function evaluating_again(entries::Vector{Entry})
    edit = Edit()
    union!(edit.outdated, entries)
    for file in Base.IdSet{SourceFile}(SourceFile[entry.file for entry in entries])
        diff!(edit, file, parse_file(file.text, file.path))
    end
    return edit
end

"Entries for `forms`, and for each the entry of `file` that it continues, if any."
function match_entries(file::SourceFile, forms::Vector{Form}, edit::Edit = Edit())
    old, new = Vector{Entry}(file.entries), entries_for(file, forms)
    matches = match_unchanged(old, new)
    match_rewritten!(edit, matches, old, new)
    return new, matches
end

"New entries for `forms`, each in the module that the old file made at that place."
function entries_for(file::SourceFile, forms::Vector{Form})
    entries = Entry[]
    function add(mod::Module, forms::Vector{Form})
        for form in forms
            isexpr(form.ex, :module) || (push!(entries, Entry(file, mod, form)); continue)
            inner = existing_module(file, mod, form)
            push!(entries, Entry(file, mod, boundary(form)))
            add(inner, module_forms(form))
            push!(entries, Entry(file, inner, boundary(form)))
        end
    end
    add(file.mod, forms)
    return entries
end

function existing_module(file::SourceFile, parent::Module, form::Form)
    for entry in file.entries
        mod = (entry::Entry).statement.mod
        is_inside = parentmodule(mod) === parent || (is_package_root(mod) && !(parent in PACKAGES.modules))
        is_module_boundary(entry) && mod !== parent && nameof(mod) === module_name(form.ex) && is_inside && return mod
    end
    stale("$(description(form.ex)) was added ($(place(file.path, form.line)))")
end

function match_unchanged(old::Vector{Entry}, new::Vector{Entry})
    unmatched = Dict{Tuple{Module,UInt},Vector{Entry}}()
    foreach(entry -> push!(get!(Vector{Entry}, unmatched, (entry.statement.mod, entry.shape)), entry), old)
    matches = IdDict{Entry,Entry}()
    for entry in new
        twins = get(unmatched, (entry.statement.mod, entry.shape), nothing)
        twins === nothing || isempty(twins) || (matches[entry] = popfirst!(twins))
    end
    return matches
end

"Pairs each changed statement that is no method definition with its new text, or gives up."
function match_rewritten!(edit::Edit, matches::IdDict{Entry,Entry}, old::Vector{Entry}, new::Vector{Entry})
    matched = Base.IdSet{Entry}(values(matches))
    for previous in old
        (previous in matched || is_movable(previous)) && continue
        what = description(previous.ex)
        alike = Entry[entry for entry in new if !haskey(matches, entry) && description(entry.ex) == what]
        isempty(alike) && stale("$what was removed ($(place(previous)))")
        index = findfirst(entry -> can_replace(entry, previous), alike)
        index === nothing && stale("$what changed ($(place(alike[1])))")
        matches[alike[index]] = previous
        edit.rewritten[alike[index]] = previous
    end
end

function can_replace(entry::Entry, previous::Entry)
    entry.statement.mod === previous.statement.mod || return false
    shape(skeleton(entry.ex)) == shape(skeleton(previous.ex)) && return true
    return BINDINGS_HAVE_WORLDS && is_rebindable(entry.ex) && is_rebindable(previous.ex)
end

"Moves an unchanged entry to the lines of `twin`. Returns whether its code still stands."
function follow!(entry::Entry, twin::Entry)
    (; statement) = entry
    statement.lines == twin.statement.lines && return true
    shift = twin.statement.lines[1] - statement.lines[1]
    statement.lines = twin.statement.lines
    isempty(entry.methods) && !runs_code(entry) && return isempty(entry.docstrings) || !looks_at_lines()
    (is_current(statement) && !looks_at_lines()) || return false
    for method in entry.methods
        String(method.file) == statement.file && set_line(method, method.line + shift)
    end
    return true
end
