# Compiling sooner, and on one thread while the tests run on another.

"""
Switches off steps that take about 6% of a compilation. They only order finished machine instructions, or
track variables for a debugger, so no result depends on them. LLVM ignores an option that it does not know.
"""
function skip_instruction_tuning()
    options = [
        "julia", "-enable-misched=false", "-disable-post-ra", "-disable-machine-sink", "-disable-postra-machine-sink",
        "-experimental-debug-variable-locations=false",
    ]
    parse = Libc.Libdl.dlsym(Libc.Libdl.dlopen(Base.libllvm_path()), :LLVMParseCommandLineOptions)
    ccall(parse, Cvoid, (Cint, Ptr{Cstring}, Cstring), length(options), options, "")
end

"Whether a thread besides the suite's is there to compile on, and Julia compiles on two at once."
has_compiling_thread() = VERSION >= v"1.12-" && Threads.threadpool() === :interactive

"Runs `change`, and returns the signatures whose machine code it invalidated."
function invalidated_by(change)
    log = ccall(:jl_debug_method_invalidation, Any, (Cint,), 1)::Vector{Any}
    change()
    ccall(:jl_debug_method_invalidation, Any, (Cint,), 0)
    instances = Base.IdSet{Any}(Any[item for item in log if item isa Core.MethodInstance && had_machine_code(item)])
    return Any[instance.specTypes for instance in instances]
end

function had_machine_code(instance::Core.MethodInstance)
    code = isdefined(instance, :cache) ? instance.cache : nothing
    while code isa Core.CodeInstance && code.specptr == C_NULL
        code = isdefined(code, :next) ? code.next : nothing
    end
    return code !== nothing
end

@static if VERSION >= v"1.12-"
    """
    Does what `precompile` does for each signature, but shares the work. Julia's threads wait for each
    other after every function that they compile, and drain one queue for all that it calls; so this
    compiles one function, never to be run, that calls them all.
    """
    function compile_together(signatures::Vector{Any})
        Compiler = Base.Compiler
        caller = only(Base.code_ircode(identity, (Any,)))[1]::Compiler.IRCode
        for signature in signatures
            code = infer(signature)
            code isa Core.CodeInstance || continue
            call = Expr(:invoke, code, Any[Core.Argument(2) for _ in parameters_of(Compiler.get_ci_mi(code).specTypes)]...)
            instruction = Compiler.NewInstruction(call, Any, Compiler.NoCallInfo(), nothing, Compiler.IR_FLAG_NULL)
            Compiler.insert_node!(caller, 1, instruction)
        end
        caller.argtypes[1] = Tuple{}
        compilers_world = unsafe_load(cglobal(:jl_typeinf_world, UInt))
        Core.OpaqueClosure(Core._call_in_world(compilers_world, Compiler.compact!, caller))
        return
    end

    """
    Readies a call for LLVM. This has to go through the runtime, which takes the lock on inference first:
    inference can call for that lock later, while its holder waits for a method that is reserved here.
    """
    function infer(signature)
        world = current_world()
        match = Base._which(signature; world, raise = false)
        match === nothing && return nothing
        instance, mode, trim = Base.specialize_method(match), Base.Compiler.SOURCE_MODE_ABI, Base.Compiler.TRIM_NO
        code = @ccall jl_type_infer(instance::Any, world::UInt, mode::UInt8, trim::UInt8)::Ptr{Cvoid}
        return code == C_NULL ? nothing : unsafe_pointer_to_objref(code)
    end
else
    compile_together(signatures::Vector{Any}) = foreach(signature -> latest(precompile, signature), signatures)
end
