# The worker's life: start, then answer one command after another.

const PAUSE_MILLISECONDS = 500
const LEAST_GARBAGE = 16 * 2^20

function main()
    open_control(CONTROL_DESCRIPTOR)
    skip_instruction_tuning()
    start(receive())
    send((; type = :ready))
    while true
        command = receive()
        command["type"] == "prepare" && prepare_standby(command)
        command["type"] == "run" && serve_run(command)
        collect_garbage_at_rest()
    end
end

"Julia lets garbage grow to a multiple of the heap. A pause is the time to drop it: no run waits."
function collect_garbage_at_rest()
    garbage = heap_bytes() - WORKER.heap_at_rest
    garbage > max(LEAST_GARBAGE, WORKER.heap_at_rest ÷ 8) && !has_command(PAUSE_MILLISECONDS) || return
    GC.gc()
    WORKER.heap_at_rest = heap_bytes()
    return
end

function start(command::Object)
    WORKER_WORLD[] = current_world()
    take_over_loading()
    global SETUP = Setup(
        command["root"], command["name"], command["uuid"], Set(strings(command["from_source"])), strings(command["args"]),
        command["files_suite"], command["init_worker"], command["before_unit"], command["coverage"],
    )
    global WORKER = Worker(; task = current_task(), stdout, stderr, main_names = Set{Symbol}(own_names(Main)))
    copy!(ARGS, SETUP.args)
    empty!(task_local_storage())
    count_compile_time()
    append!(PACKAGES.background, background_work())
    cover_process!(BASELINE)
    cover_packages!()
end

function serve_run(command::Object)
    WORKER.spent === nothing || stale(WORKER.spent)
    take_hints(command["hints"])
    CONTROL.cancelled = false
    global RUN = Run(; number = RUN.number + 1, is_lead = command["role"] == "lead")
    RUN.number > 1 && union!(WORKER.changed, strings(command["changed"]))
    broken = patch!(WORKER.changed)
    if broken === nothing
        union!(RUN.changed, WORKER.changed)
        empty!(WORKER.changed)
        run_suite()
    else
        report_syntax_error(broken)
    end
    send((; type = :finished))
    stop_recompiling()
    broken === nothing && WORKER.spent === nothing && undo_run!()
    send((; type = :idle, WORKER.spent, hints = hints()))
    RUN.number == 1 && !has_command() && read_debug_information()
end

function run_suite()
    RUN.world, SUITE.world_steps = current_world(), 0
    open_scope!(Main)
    Random.seed!()
    begin_coverage()
    try
        run_script()
        report_coverage()
    catch
        CONTROL.cancelled || rethrow()
    end
end
