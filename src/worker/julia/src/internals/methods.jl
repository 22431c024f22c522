# Method tables.

"Does what `Expr(:method, table, header, code)` does."
function add_method(mod::Module, table, header::Core.SimpleVector, code)
    pointer = table isa Core.MethodTable ? pointer_from_objref(table) : C_NULL
    return ccall(:jl_method_def, Any, (Any, Ptr{Cvoid}, Any, Any), header, pointer, code, mod)::Method
end

"The signature that a method's header describes."
function header_signature(header::Core.SimpleVector)
    signature = Core.apply_type(Tuple, (header[1]::Core.SimpleVector)...)
    variables = header[2]::Core.SimpleVector
    for index in length(variables):-1:1
        signature = UnionAll(variables[index], signature)
    end
    return signature
end

"The method that a definition with `signature` would overwrite. A lookup by dispatch would mark the method that it finds as used."
function method_with(signature, world::UInt = current_world())
    @static if isdefined(Core, :methodtable)
        return ccall(:jl_methtable_lookup, Any, (Any, UInt), signature, world)::Union{Method,Nothing}
    else
        table = ccall(:jl_method_table_for, Any, (Any,), signature)
        table isa Core.MethodTable || return nothing
        return ccall(:jl_methtable_lookup, Any, (Any, Any, UInt), table, signature, world)::Union{Method,Nothing}
    end
end

same_type(a, b) = ccall(:jl_types_equal, Cint, (Any, Any), a, b) != 0
overlap(a, b) = typeintersect(a, b) !== Union{}

"All methods that some call matching `signature` could reach, ambiguous ones too."
function methods_overlapping(signature)
    limits = (Ref{UInt}(0), Ref{UInt}(typemax(UInt)), Ref{Int32}(0))
    matches = Base._methods_by_ftype(signature, nothing, -1, current_world(), true, limits...)
    return matches isa Vector ? Method[(match::Core.MethodMatch).method for match in matches] : Method[]
end

function method_called(f, args::Vector{Any})
    signature = Core.apply_type(Tuple, Core.Typeof(f), Any[Core.Typeof(arg) for arg in args]...)
    return ccall(:jl_gf_invoke_lookup, Any, (Any, Any, UInt), signature, nothing, current_world())::Method
end

remove_method(method::Method) = Base.delete_method(method)
set_line(method::Method, line::Int) = setfield!(method, :line, Int32(line))

"Whether Julia has ever run or inferred the method."
was_used(method::Method) = !isempty(Base.specializations(method))
signatures_used(method::Method) = Any[instance.specTypes for instance in Base.specializations(method)]
was_used_for(method::Method, signature) = any(used -> overlap(used, signature), signatures_used(method))

is_generated(method::Method) = isdefined(method, :generator)

function generator_name(method::Method)
    (; generator) = method
    return source_name(typeof(generator isa Core.GeneratedFunctionStub ? generator.gen : generator).name)
end

"Lets a generator see all that is defined by now, as it would if it came from an image."
function advance_generator(method::Method)
    order = Base.isfieldatomic(Method, :primary_world) ? :monotonic : :not_atomic
    setfield!(method, :primary_world, current_world(), order)
end

world_of(method::Method) = method.primary_world

"Every method that was added after `world`, be it gone again or not."
function methods_since(world::UInt)
    found = Method[]
    collect_new(method::Method) = method.primary_world > world && push!(found, method)
    @static if isdefined(Core, :methodtable)
        Base.visit(collect_new, Core.methodtable)
    else
        tables = Base.IdSet{Core.MethodTable}()
        for mod in module_tree(Base.loaded_modules_array()), name in own_names(mod)
            type = Base.unwrap_unionall(value_of(mod, name))
            type isa DataType && isdefined(type.name, :mt) && push!(tables, type.name.mt)
        end
        foreach(table -> Base.visit(collect_new, table), tables)
    end
    return found
end

"`roots`, and the modules inside them."
function module_tree(roots::Vector{Module})
    modules = copy(roots)
    for mod in modules, name in own_names(mod)
        value = value_of(mod, name)
        value isa Module && value !== mod && parentmodule(value) === mod && nameof(value) === name &&
            !(value in roots) && push!(modules, value)
    end
    return modules
end

parameters_of(signature) = (Base.unwrap_unionall(signature)::DataType).parameters

"The type of the function that a signature belongs to, looking through `kwcall` and `Type`."
function callee_of(signature)
    parameters = parameters_of(signature)
    callee = parameters[parameters[1] === typeof(Core.kwcall) && length(parameters) > 2 ? 3 : 1]
    while true
        callee = Base.unwrap_unionall(callee)
        callee isa TypeVar ? (callee = callee.ub) : Base.isType(callee) ? (callee = callee.parameters[1]) : break
    end
    return callee isa DataType ? callee.name : Any.name
end

"The types that a call must involve to match `type`."
function required_types(type, found::Vector{Core.TypeName} = Core.TypeName[])
    type = Base.unwrap_unionall(type)
    if type isa TypeVar
        required_types(type.ub, found)
    elseif type isa DataType
        push!(found, type.name)
        foreach(parameter -> required_types(parameter, found), type.parameters)
    end
    return found
end

mentioned_types(type) = type isa Union ? [mentioned_types(type.a); mentioned_types(type.b)] :
    type isa UnionAll ? mentioned_types(type.body) : type isa TypeVar ? mentioned_types(type.ub) :
    type isa DataType ? reduce(vcat, map(mentioned_types, collect(Any, type.parameters)); init = [type.name]) : Core.TypeName[]

"The types in a type's parameters, supertype and fields."
function related_types(type::DataType)
    fields = isdefined(type, :types) ? type.types : ()
    return reduce(vcat, map(mentioned_types, Any[type, supertype(type), fields...]))
end

takes_a_type(signature) = any(p -> Base.isType(Base.unwrap_unionall(p)), parameters_of(signature)[2:end])
home_of(type::Core.TypeName) = type.module

"The name that code uses for a type or a function. A closure's stays a generated name."
function source_name(type::Core.TypeName)
    is_generated_name(type.name) || return type.name
    name = String(type.name)[2:end]
    return occursin('#', name) ? type.name : Symbol(name)
end

is_more_specific(a, b) = ccall(:jl_type_morespecific, Cint, (Any, Any), a, b) != 0

"Makes Julia recompile the calls that match `signature`, by adding a method there for a moment."
function invalidate_calls(signature)
    variables = Any[]
    while signature isa UnionAll
        push!(variables, signature.var)
        signature = signature.body
    end
    if signature isa Union
        return foreach(part -> invalidate_calls(foldr(UnionAll, variables; init = part)), (signature.a, signature.b))
    end
    header = Core.svec(signature.parameters, Core.svec(variables...), LineNumberNode(0, :none))
    method_with(header_signature(header)) === nothing || return
    arguments = Any[gensym() for _ in 2:length(signature.parameters)]
    Base.isvatuple(signature) && (arguments[end] = Expr(:..., arguments[end]))
    scratch = Module()
    thunk = lower(scratch, Expr(:(=), Expr(:call, :f, arguments...), nothing), "none", 0)
    body = only(ex.args[3] for ex in instructions(thunk) if Meta.isexpr(ex, :method, 3))
    return remove_method(add_method(scratch, nothing, header, body))
end

"Julia does not recompile a call that it found ambiguous when one of the rivals is deleted."
function reopen_ambiguities(removed::Method)
    for rival in methods_overlapping(removed.sig)
        is_ordered = is_more_specific(removed.sig, rival.sig) || is_more_specific(rival.sig, removed.sig)
        !is_ordered && overlap(removed.sig, rival.sig) && invalidate_calls(typeintersect(removed.sig, rival.sig))
    end
end
