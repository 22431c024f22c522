# Fields that a run set for the first time, as in a `Ref{T}()` that is filled on first use. Julia's
# compiler takes a constant's field to stay set, so all code that can see the constant has to go with it.

"Unsets such fields, where the next patch can evaluate all that code again."
function unset_lazy_fields!()
    users_of = Dict{Symbol,Union{Vector{Entry},Nothing}}()
    for (cell, origin) in zip(BASELINE.cells, BASELINE.origins)
        cell isa Fields && origin.mod in PACKAGES.modules && is_changed(cell) && !(cell.object in BASELINE.aliased) || continue
        saved = cell.saved::Vector{Any}
        filled = filter(index -> saved[index] === UNSET && field(cell.object, index) !== UNSET, eachindex(saved))
        users = isempty(filled) ? nothing : get!(() -> entries_that_see(origin.name), users_of, origin.name)
        users === nothing && continue
        union!(PACKAGES.outdated, users)
        foreach(index -> unset_field(cell.object, index), filled)
    end
end

"The entries whose methods hold a function's literals, or name a global; `nothing` if no patch can replace all who do."
function entries_that_see(name::Symbol)
    users = get(PACKAGES.definers, name, nothing)
    if users === nothing
        is_used_by_tests = any(scope -> name in scope.touched, values(SUITE.scopes))
        (is_used_by_tests || any(bodies -> name in bodies, values(PACKAGES.unowned))) && return nothing
        users = filter(entry -> name in entry.bodies, all_entries())
    end
    return all(entry -> entry.obstacle === nothing && !entry.ran_at_load, users) ? users : nothing
end
