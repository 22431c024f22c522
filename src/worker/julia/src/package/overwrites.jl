# Two definitions of one signature. The last in the order of loading wins, and Julia then refuses to
# precompile the package. Both hold after a patch that changes only bodies and evaluates them all again.

is_contested(method::Method) = any(signature -> same_type(signature, method.sig), PACKAGES.contested)

function note_overwrite(entry::Entry, overwritten::Method)
    if PACKAGES.patching
        is_contested(overwritten) || stale("$(description(entry.ex)) overwrites a method ($(place(entry)))")
        return
    end
    isempty(PACKAGES.loading) || (PACKAGES.loading[end].plain = true)
    other = get(PACKAGES.entry_of, overwritten, nothing)
    is_rival = other !== nothing && package_of(other.statement.mod) == package_of(entry.statement.mod)
    is_rival && is_movable(other) && is_movable(entry) && return push!(PACKAGES.contested, overwritten.sig)
    entry.obstacle = "it overwrites a method"
    other === nothing || (other.obstacle = "another definition overwrites it")
    return
end

"Whether a rival has taken the method's place. Julia 1.10 would revive it for a moment if it were deleted."
is_overwritten(method::Method) = is_contested(method) && method_with(method.sig) !== method

"All entries that compete with one that `edit` added or moved, and that one too."
function rivals_in(edit::Edit)
    touched = Entry[first.(edit.added); edit.reordered]
    names = Set{Symbol}(function_name(method) for entry in touched for method in entry.methods if is_contested(method))
    return Entry[entry for name in names for entry in PACKAGES.definers[name] if any(is_contested, entry.methods)]
end
