# Code that a package runs only to have it compiled into its image. As a rule it computes nothing
# that the package keeps, so what it calls can still be patched; but if it throws, the package does not load.

const WORKLOAD_MACROS = Symbol.(("@setup_workload", "@compile_workload"))

is_workload_call(ex) = macro_name(ex) in WORKLOAD_MACROS
is_workload(entry::Entry) = is_workload_call(entry.ex) ||
    (isexpr(entry.ex, (:let, :if)) && isempty(entry.statement.declares) && contains_form(is_workload_call, entry.ex))

"The code of a workload, which its macros would run only while precompiling."
function workload_code(ex)
    is_workload_call(ex) && return Expr(:let, Expr(:block), Expr(:block, workload_code(ex.args[end])))
    return ex isa Expr ? map_args(workload_code, ex) : ex
end

"Runs each workload that this run has not, and undoes its effects."
function run_workloads()
    pending = PACKAGES.workloads[RUN.workloads_done+1:end]
    isempty(pending) && return
    RUN.workloads_done = length(PACKAGES.workloads)
    earlier = changes(BASELINE)
    RUN.failed_to_load = true  # until they are through
    for (; ex, statement) in pending
        run_pieces(statement.mod, statement.file, Piece[Piece(workload_code(ex), statement.lines[1], Twins())])
    end
    RUN.failed_to_load = false
    is_packages((cell, origin)) = origin.mod in PACKAGES.modules && !haskey(earlier, cell) && is_changed(cell)
    any(is_packages, zip(BASELINE.cells, BASELINE.origins)) ? keep_workload_effects!(earlier) : restore!(BASELINE, earlier)
    return
end

"An image keeps what a workload leaves in the package, which makes it load-time code after all."
function keep_workload_effects!(earlier::IdDict{Cell,Any})
    RUN.number > 1 && stale("a workload now changes the package's state ($(place(PACKAGES.workloads[end])))")
    foreach(entry -> entry.ran_at_load |= any(was_used, entry.methods), all_entries())
    adopt_changes!(BASELINE, earlier)
    empty!(PACKAGES.workloads)
    RUN.workloads_done = 0
end

"Stands in for `precompile`, which would make its methods look as if they had run."
skip_precompile(::Entry, callee, args...) = callee === precompile ? true : latest(callee, args...)
