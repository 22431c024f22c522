# Worlds, tasks and the process's own registries.

"Since 1.12 a binding belongs to a range of worlds, as a method does, so it can be replaced."
const BINDINGS_HAVE_WORLDS = VERSION >= v"1.12-"

"The world of the worker's own code, which no method that a package adds can invalidate."
const WORKER_WORLD = Ref{UInt}(typemax(UInt))

current_world() = Base.get_world_counter()

"Calls the worker from user code."
pinned(f, args...) = Core._call_in_world(WORKER_WORLD[], f, args...)

"Calls user code, or reflects on it, from the worker."
const latest = Base.invokelatest

"Lets top-level code see what the call before it defined. Before 1.12 it always does."
world_barrier() = BINDINGS_HAVE_WORLDS ? Expr(Symbol("latestworld-if-toplevel")) : nothing

"Other tasks that have not ended, timers that may still fire, and child processes."
function background_work()
    tasks = ccall(:jl_live_tasks, Vector{Any}, ())
    for thread in 1:Threads.maxthreadid()
        append!(tasks, Base.workqueue_for(thread).queue)
    end
    filter!(task -> !istaskdone(task::Task) && task !== current_task(), tasks)
    is_active(handle) = handle isa Timer ? isopen(handle) : handle isa Base.Process && process_running(handle)
    return append!(tasks, Any[handle for handle in keys(Base.uvhandles) if is_active(handle)])
end

exit_hooks() = Base.atexit_hooks
temporary_paths() = Base.Filesystem.TEMP_CLEANUP

"Objects in Base that tests change through public functions."
base_registries() = Any[
    LOAD_PATH, DEPOT_PATH, ARGS, Base.DL_LOAD_PATH, Base.ACTIVE_PROJECT, Base.Multimedia.displays,
    Base.package_callbacks, Base.include_callbacks, Base.Experimental._hint_handlers,
    Base.CoreLogging._min_enabled_level, Base.MPFR.DEFAULT_PRECISION, Base.MPFR.ROUNDING_MODE,
]

"Variables in Base that tests change through public functions."
base_variables() = GlobalRef[
    GlobalRef(Base.CoreLogging, :_global_logstate),
    GlobalRef(Base, :have_color),
    GlobalRef(Base, :is_interactive),
    GlobalRef(Base, :PROGRAM_FILE),
]

"The file that `include` is evaluating on this task."
including() = Base.source_path(nothing)::Union{String,Nothing}

"Runs `f` as if from `file`, so that a relative `include` starts there."
as_if_including(f, file::String) = task_local_storage(f, :SOURCE_PATH, file)

count_compile_time() = Base.cumulative_compile_timing(true)
compile_seconds() = Base.cumulative_compile_time_ns()[1] / 1e9
gc_seconds() = Base.gc_time_ns() / 1e9
heap_bytes() = Int(Base.gc_live_bytes())
allocated_bytes() = Base.gc_total_bytes(Base.gc_num())

write_coverage(path::String) = ccall(:jl_write_coverage_data, Cvoid, (Cstring,), path)

"""
The names in a directory, in order, each with whether it is a directory, or `nothing` where the file
system does not tell. That spares a system call for each.
"""
function directory_entries(directory::String)
    UV_DIRENT_UNKNOWN, UV_DIRENT_DIR = 0, 2
    request, entry = zeros(UInt8, Base.Filesystem._sizeof_uv_fs), Ref{Base.Filesystem.uv_dirent_t}()
    entries = Tuple{String,Union{Bool,Nothing}}[]
    if (@ccall uv_fs_scandir(C_NULL::Ptr{Cvoid}, request::Ptr{UInt8}, directory::Cstring, 0::Cint, C_NULL::Ptr{Cvoid})::Cint) >= 0
        while (@ccall uv_fs_scandir_next(request::Ptr{UInt8}, entry::Ptr{Cvoid})::Cint) == 0
            (; name, typ) = entry[]
            push!(entries, (unsafe_string(name), typ == UV_DIRENT_UNKNOWN ? nothing : typ == UV_DIRENT_DIR))
        end
    end
    @ccall uv_fs_req_cleanup(request::Ptr{UInt8})::Cvoid
    return sort!(entries; by = first)
end
