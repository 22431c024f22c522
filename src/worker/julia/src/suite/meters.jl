# A test that counts allocations also counts the compiler's, if its code is compiled just then. It
# then fails in a fresh process, and would pass in a worker that has run it once.

"For each macro, a count that is below what compiling anything takes."
const METERS = Dict(Symbol("@allocated") => 4096, Symbol("@allocations") => 64)

"The expansion of the macro `name`, followed by a look at what it counted."
metered(name::Symbol, expansion) =
    haskey(METERS, name) ? Expr(:call, read_meter, METERS[name], Expr(:call, compile_seconds), expansion) : expansion

function read_meter(least::Int, compiled_before::Float64, count::Int64)
    RUN.has_counted_compiler = count >= least && compile_seconds() > compiled_before
    return count
end

check_meter() = RUN.has_counted_compiler && spend("a test failed after counting the compiler's allocations ($(here()))")

"Looks at test code that is new to this worker: it may count what an earlier run has compiled."
function check_new_code(statement::Statement)
    isdisjoint(keys(METERS), statement.expansion.names) && return
    HINTS.counts_allocations = true
    statement.file in RUN.changed && stale("a test that counts allocations changed ($(place(statement)))")
    return
end
