# Global names, seen in the latest world.

"Whether `mod` has a value for `name`. Unlike `isdefined` on 1.10, asking does not import it."
function is_bound(mod::Module, name::Symbol)
    @static BINDINGS_HAVE_WORLDS || Base.isbindingresolved(mod, name) || return false
    return latest(isdefined, mod, name)::Bool
end

value_of(mod::Module, name::Symbol) = latest(getglobal, mod, name)
is_constant(mod::Module, name::Symbol) = latest(isconst, mod, name)::Bool
owner_of(mod::Module, name::Symbol) = latest(Base.binding_module, mod, name)::Module
is_own(mod::Module, name::Symbol) = is_bound(mod, name) && owner_of(mod, name) === mod
is_exported(mod::Module, name::Symbol) = latest(Base.isexported, mod, name)::Bool

"The names that `mod` itself has given a value."
function own_names(mod::Module)
    names = latest(Base.unsorted_names, mod; all = true)::Vector{Symbol}
    return filter!(name -> !Base.isdeprecated(mod, name) && is_own(mod, name), names)
end

exported_names(mod::Module) =
    filter!(name -> is_exported(mod, name), latest(Base.unsorted_names, mod)::Vector{Symbol})

"Whether Julia or a macro made the name up."
is_generated_name(name::Symbol) = unsafe_load(Base.unsafe_convert(Ptr{UInt8}, name)) == UInt8('#')

function binding_field(mod::Module, name::Symbol, field::Symbol)
    binding = ccall(:jl_get_module_binding, Ptr{UInt8}, (Any, Any, Cint), mod, name, false)
    return binding + fieldoffset(Core.Binding, Base.fieldindex(Core.Binding, field))
end

"Takes a variable's value away."
unassign(mod::Module, name::Symbol) =
    unsafe_store!(Ptr{Ptr{Cvoid}}(binding_field(mod, name, :value)), C_NULL)

"Frees a constant's name. Unless `BINDINGS_HAVE_WORLDS`, compiled code keeps the old value."
function undeclare(mod::Module, name::Symbol)
    @static if BINDINGS_HAVE_WORLDS
        latest(Base.delete_binding, mod, name)
    else
        unassign(mod, name)
        flags = binding_field(mod, name, :flags)
        unsafe_store!(flags, unsafe_load(flags) & ~0x01)
    end
    type_name = Symbol('#', name)  # a function brings a constant for its type
    is_own(mod, type_name) && undeclare(mod, type_name)
    return
end

"Makes a name known in earlier worlds too, as are those of an image: generators of other packages run in these."
function backdate(mod::Module, name::Symbol)
    @static if BINDINGS_HAVE_WORLDS
        partition = Base.lookup_binding_partition(current_world(), GlobalRef(mod, name))
        @atomic partition.min_world = min(partition.min_world, Base.get_require_world())
    end
    return
end

"One docstring."
struct DocEntry
    binding::Base.Docs.Binding
    signature::Any
    text::Base.Docs.DocStr
end

const add_docstring = Base.Docs.doc!
is_doc_table(name::Symbol) = name === Base.Docs.META

"The module that keeps a docstring that `mod` adds: a module holds its own."
function docstring_home(mod::Module, binding::Base.Docs.Binding)
    documented = latest(Base.Docs.defined, binding)::Bool ? latest(Base.Docs.resolve, binding) : nothing
    return documented isa Module ? documented : mod
end

function remove_docstring(mod::Module, entry::DocEntry)
    table = latest(Base.Docs.meta, mod)::IdDict
    docs = get(table, entry.binding, nothing)
    docs isa Base.Docs.MultiDoc && get(docs.docs, entry.signature, nothing) === entry.text || return
    delete!(docs.docs, entry.signature)
    filter!(signature -> signature !== entry.signature, docs.order)
    isempty(docs.docs) && delete!(table, entry.binding)
    return
end

"The module that a one-argument `eval` evaluates in, or `nothing` for any other function."
function module_of_eval(callee)
    @static if isdefined(Core, :EvalInto)
        return callee isa Core.EvalInto ? callee.m : nothing
    else
        callee === Base.MainInclude.eval && return Main
        callee isa Function && nameof(callee) === :eval || return nothing
        # `module` defines it with the place of the module's first line, so go by what it calls.
        bodies = latest(code_lowered, callee, (Any,))
        is_standard = length(bodies) == 1 && length(bodies[1].code) == 2 && :eval in mention!(Mentions(), bodies[1])
        return is_standard ? parentmodule(callee) : nothing
    end
end
