# After a restart or an edit to a much-used method, nearly all of a run is spent compiling. What it
# will need is known from the run before, so Julia's idle thread compiles that alongside the tests.

"Fewer invalidated signatures than this are not worth waking a thread."
const FEWEST_TO_SHARE = 8

"More at once would keep both threads busier, and the tests waiting for longer."
const COMPILED_AT_ONCE = 16

"Julia counts allocations for the whole process, so code that measures them has to run alone; as has code that uses the thread."
const SOLITARY_WORDS = (
    :allocated, :allocations, :gc_num, :gc_bytes, :gc_alloc_count, :gc_live_bytes, :gc, :_spawn_set_thrpool, :threading_run,
)
const SOLITARY_PACKAGES = ("BenchmarkTools", "Chairmarks")

mutable struct Recompiler
    @atomic stopping::Bool
    task::Union{Task,Nothing}
end

const RECOMPILER = Recompiler(false, nothing)

function recompile_alongside(signatures::Vector{Any})
    length(signatures) >= FEWEST_TO_SHARE || return
    alongside(compile_together, Any[collect(Any, group) for group in Iterators.partition(signatures, COMPILED_AT_ONCE)])
end

"Calls `compile` on each of `work` in the idle thread, until it is stopped."
function alongside(compile::Function, work::Vector{Any})
    has_compiling_thread() && !isempty(work) && !must_run_alone() || return
    stop_recompiling()
    @atomic RECOMPILER.stopping = false
    RECOMPILER.task = Threads.@spawn :default pinned(work_off, compile, work)
    return
end

function work_off(compile::Function, work::Vector{Any})
    for item in work
        (@atomic RECOMPILER.stopping) && break
        compile(item)
        yield()
    end
end

must_run_alone() = any(is_mentioned, SOLITARY_WORDS) || any(id -> id.name in SOLITARY_PACKAGES, keys(loaded_packages()))

function stop_recompiling()
    RECOMPILER.task === nothing && return
    @atomic RECOMPILER.stopping = true
    wait(RECOMPILER.task)
    RECOMPILER.task = nothing
    return
end
