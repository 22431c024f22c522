# Raw access to objects, with no compilation per type.

@static if isdefined(Core, :GenericMemory)
    "The object that holds an array's elements."
    const Storage = Core.GenericMemory
    storage_length(storage) = getfield(storage, :length)::Int
    storage_pointer(storage) = getfield(storage, :ptr)::Ptr{Cvoid}
    copy_storage(storage) = ccall(:jl_genericmemory_copy, Any, (Any,), storage)
    function element(storage, index::Int)
        ref = Core.memoryrefnew(Core.memoryrefnew(storage), index, true)
        order = typeof(storage).parameters[1] === :atomic ? :monotonic : :not_atomic
        return Core.memoryref_isassigned(ref, order, true) ? Core.memoryrefget(ref, order, true) : UNSET
    end
    "Looks through a reference into an array, whose pointer is Julia's own."
    without_inner_pointer(object) = object isa Core.GenericMemoryRef ? getfield(object, :mem) : object
    element_type(storage) = typeof(storage).parameters[2]
else
    const Storage = Array
    storage_length(storage) = Core.Intrinsics.arraylen(storage)::Int
    storage_pointer(storage) = ccall(:jl_array_ptr, Ptr{Cvoid}, (Any,), storage)
    copy_storage(storage) = ccall(:jl_array_copy, Any, (Any,), storage)
    function element(storage, index::Int)
        assigned = ccall(:jl_array_isassigned, Cint, (Any, UInt), storage, index - 1) != 0
        return assigned ? Core.arrayref(true, storage, index) : UNSET
    end
    without_inner_pointer(object) = object
    element_type(storage) = typeof(storage).parameters[1]
end

struct Unset end
"Stands for a field, an element or a variable with no value."
const UNSET = Unset()

holds_bits(storage) = isbitstype(element_type(storage))

function same_elements(a, b)
    count = storage_length(a)
    count == storage_length(b) || return false
    holds_bits(a) || return all(index -> element(a, index) === element(b, index), 1:count)
    pointers = (storage_pointer(a), storage_pointer(b))
    return GC.@preserve a b Base.memcmp(pointers[1], pointers[2], Core.sizeof(a)::Int) == 0
end

field(object, index::Int) = isdefined(object, index) ? getfield(object, index) : UNSET
constant_fields(object) = Any[field(object, index) for index in 1:nfields(object) if isconst(typeof(object), index)]

"Sets a field, be it atomic or not."
set_field(object, index::Int, value) =
    ccall(:jl_set_nth_field, Cvoid, (Any, Csize_t, Any), object, index - 1, value)

"Leaves a field as `new` does when it is given no value."
function unset_field(object, index::Int)
    type = fieldtype(typeof(object), index)
    size = Base.allocatedinline(type) ? Core.sizeof(type)::Int : sizeof(Ptr{Cvoid})
    GC.@preserve object Base.memset(pointer_from_objref(object) + fieldoffset(typeof(object), index), 0, size)
    return
end

"Julia's own bookkeeping, which is not the package's state."
const RuntimeObject = Union{
    Module,Type,TypeVar,Core.TypeName,Core.TypeofVararg,Method,Core.MethodInstance,Core.CodeInstance,
    Core.MethodTable,Core.SimpleVector,Core.CodeInfo,GlobalRef,Symbol,String,Regex,
}

"Objects whose state lies with the operating system or the scheduler."
const Resource = Union{Task,Timer,IOStream,Base.LibuvStream,Base.LibuvServer,Base.Process,Base.Filesystem.File}

regex_identity(regex::Regex) = (regex.pattern, regex.compile_options, regex.match_options)
