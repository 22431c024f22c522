# The mutable state that loaded packages can reach, kept so that it can be put back in place.

"One thing that can change, and what it held."
abstract type Cell end

mutable struct Fields <: Cell
    const object::Any
    saved::Any
end
read_cell(cell::Fields) = Any[field(cell.object, index) for index in 1:nfields(cell.object)]
function holds(cell::Fields, saved)
    saved = saved::Vector{Any}
    return all(index -> field(cell.object, index) === saved[index], eachindex(saved))
end
contents(cell::Fields) = cell.saved::Vector{Any}
function put_back!(cell::Fields)
    for (index, value) in enumerate(cell.saved::Vector{Any})
        now = field(cell.object, index)
        now === value && continue
        (value === UNSET || value isa Ptr) && return false
        set_field(cell.object, index, value)
    end
    return true
end

mutable struct Elements <: Cell
    const object::Any
    saved::Any
end
read_cell(cell::Elements) = copy_storage(cell.object)
holds(cell::Elements, saved) = same_elements(cell.object, saved)
function contents(cell::Elements)
    holds_bits(cell.saved) && !(element_type(cell.saved) <: Ptr) && return Any[]
    return Any[element(cell.saved, index) for index in 1:storage_length(cell.saved)]
end
function put_back!(cell::Elements)
    element_type(cell.saved) <: Ptr && return false
    cell.object isa Vector && latest(resize!, cell.object, storage_length(cell.saved))
    latest(copyto!, cell.object, cell.saved)
    return true
end

mutable struct Variable <: Cell
    const object::GlobalRef
    saved::Any
end
function read_cell(cell::Variable)
    (; mod, name) = cell.object
    return is_bound(mod, name) ? value_of(mod, name) : UNSET
end
holds(cell::Variable, saved) = read_cell(cell) === saved
contents(cell::Variable) = Any[cell.saved]
function put_back!(cell::Variable)
    cell.saved isa Ptr && return false
    latest(setglobal!, cell.object.mod, cell.object.name, cell.saved)
    return true
end

"State that is read and written through functions."
mutable struct Setting <: Cell
    const object::Symbol
    const get::Function
    "Returns whether it could."
    const set::Function
    saved::Any
end
read_cell(cell::Setting) = cell.get()
holds(cell::Setting, saved) = isequal(cell.get(), saved)::Bool
contents(::Setting) = Any[]
put_back!(cell::Setting) = cell.set(cell.saved)::Bool

save!(cell::Cell) = setfield!(cell, :saved, read_cell(cell))
is_changed(cell::Cell) = !holds(cell, cell.saved)

struct Snapshot
    cells::Vector{Cell}
    "For each cell, the global through which it was found."
    origins::Vector{GlobalRef}
    seen::IdDict{Any,GlobalRef}
    "Objects that more than one global leads to."
    aliased::Base.IdSet{Any}
    "The names that each covered module had."
    names::IdDict{Module,Set{Symbol}}
    "Globals that reach memory or handles outside Julia, whose changes cannot be seen."
    opaque::Vector{GlobalRef}
end
Snapshot() = Snapshot([], [], IdDict(), Base.IdSet{Any}(), IdDict(), [])

global BASELINE::Snapshot = Snapshot()

"Starts to track `cell`, and returns the values in it."
function track!(snapshot::Snapshot, cell::Cell, origin::GlobalRef)
    save!(cell)
    push!(snapshot.cells, cell)
    push!(snapshot.origins, origin)
    return contents(cell)
end

"Tracks all that `pending` reaches."
function cover!(snapshot::Snapshot, pending::Vector{Any}, origin::GlobalRef)
    while !isempty(pending)
        object = without_inner_pointer(pop!(pending))
        if object isa Union{Ptr,Resource}
            is_inert(object) || push!(snapshot.opaque, origin)
        elseif object isa RuntimeObject || isprimitivetype(typeof(object))
            continue
        elseif !ismutable(object)
            foreach(index -> push!(pending, field(object, index)), 1:nfields(object))
        elseif !haskey(snapshot.seen, object)
            snapshot.seen[object] = origin
            append!(pending, track!(snapshot, cell_for(object), origin))
        elseif snapshot.seen[object] !== origin && !(object in snapshot.aliased)
            push!(snapshot.aliased, object)
            object isa Storage || append!(pending, constant_fields(object))
        end
    end
end

is_inert(object) = object isa Ptr ? UInt(object) == 0 : any(s -> s === object, (stdin, stdout, stderr, Base.roottask))

function cell_for(object)
    object isa Storage && return Elements(object, nothing)
    # Their digits lie behind a pointer.
    object isa Union{BigInt,BigFloat} && return Setting(:number, () -> string(object), _ -> false, nothing)
    return Fields(object, nothing)
end

"Tracks the globals of `mod` and of the modules in it, as far as they are new."
function cover_module!(snapshot::Snapshot, mod::Module)
    get!(Set{Symbol}, snapshot.names, mod)
    foreach(name -> cover_global!(snapshot, mod, name), own_names(mod))
end

function cover_global!(snapshot::Snapshot, mod::Module, name::Symbol)
    known = get!(Set{Symbol}, snapshot.names, mod)
    (name in known || is_doc_table(name)) && return
    push!(known, name)
    origin, value = GlobalRef(mod, name), value_of(mod, name)
    if value isa Module && value !== mod && parentmodule(value) === mod
        haskey(snapshot.names, value) || cover_module!(snapshot, value)
    end
    values = is_constant(mod, name) ? Any[value] : track!(snapshot, Variable(origin, nothing), origin)
    cover!(snapshot, copy(values), origin)
end

"What each changed cell holds now."
changes(snapshot::Snapshot) = IdDict{Cell,Any}(cell => read_cell(cell) for cell in snapshot.cells if is_changed(cell))

"Undoes each change but those in `except`. Returns a global that could not be restored, if any."
function restore!(snapshot::Snapshot, except::IdDict{Cell,Any} = IdDict{Cell,Any}())
    failed = nothing
    for (cell, origin) in zip(snapshot.cells, snapshot.origins)
        haskey(except, cell) || !is_changed(cell) || put_back!(cell) || (failed = origin)
    end
    return failed
end

"Takes away variables that have gained a value. Returns a new global that compiled code may rely on."
function remove_new_globals!(snapshot::Snapshot)
    for (mod, known) in snapshot.names, name in own_names(mod)
        (name in known || is_generated_name(name)) && continue
        (is_constant(mod, name) || !BINDINGS_HAVE_WORLDS) && return GlobalRef(mod, name)
        unassign(mod, name)
    end
    return nothing
end

"""
Makes each change since `earlier = changes(snapshot)` part of the snapshot. Returns a global in
which such a change cannot be told from an earlier one, if any.
"""
function adopt_changes!(snapshot::Snapshot, earlier::IdDict{Cell,Any})
    mixed = nothing
    for index in 1:length(snapshot.cells)
        cell, origin = snapshot.cells[index], snapshot.origins[index]
        if haskey(earlier, cell)
            holds(cell, earlier[cell]) || adopt_difference!(cell, earlier[cell]) || (mixed = origin)
        elseif is_changed(cell)
            save!(cell)
            cover!(snapshot, copy(contents(cell)), origin)
        end
    end
    return mixed
end

"A dictionary's changes can be told apart, key by key."
function adopt_difference!(cell::Cell, before)
    cell isa Setting && before isa Dict || return false
    now = read_cell(cell)
    foreach(key -> delete!(cell.saved, key), setdiff(keys(before), keys(now)))
    foreach(pair -> push!(cell.saved, pair), setdiff(now, before))
    return true
end
