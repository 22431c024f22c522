# Usage: julia scripts/lint-worker.jl
#
# Finds what Julia would report only once the line runs: a global that does not exist, and a call of
# one of the worker's functions with a number of arguments that none of its methods takes; and lines that
# are too long. Julia's usual linters are packages, which CI cannot count on a registry for.

const WORKER = normpath(@__DIR__, "..", "src", "worker", "julia")
const LONGEST_LINE = 130

function without_rehearsal(ex)
    Meta.isexpr(ex, :module) && filter!(!=(:(include("precompile.jl"))), ex.args[3].args)
    Meta.isexpr(ex, :macrocall) && without_rehearsal(ex.args[end])
    return ex
end

include(without_rehearsal, joinpath(WORKER, "src", "RevloopWorker.jl"))
include(joinpath(WORKER, "src", "PlainWorker.jl"))

const WORKERS = (RevloopWorker, PlainWorker)

takes(method::Method, count::Int) = method.isva ? count >= method.nargs - 2 : count == method.nargs - 1

function problems(code::Vector{Any}, ex, found::Vector{String} = String[])
    is_missing = ex isa GlobalRef && !isdefined(ex.mod, ex.name) && !RevloopWorker.is_generated_name(ex.name)
    is_missing && push!(found, "$(ex.name) is not defined")
    ex isa Expr || return found
    callee = ex.head === :call ? ex.args[1] : nothing
    callee isa Core.SSAValue && (callee = code[callee.id])
    if callee isa GlobalRef && isdefined(callee.mod, callee.name) && callee.mod in WORKERS
        count, value = length(ex.args) - 1, getglobal(callee.mod, callee.name)
        is_own = value isa Function && parentmodule(value) in WORKERS
        is_own && !any(method -> takes(method, count), methods(value)) && push!(found, "$(callee.name) takes no $count arguments")
    end
    foreach(arg -> problems(code, arg, found), ex.args)
    return found
end

function lint()
    count = 0
    for method in RevloopWorker.methods_since(UInt(1))
        method.module in WORKERS || continue
        code = Base.uncompressed_ir(method).code
        for ex in code, problem in problems(code, ex)
            println(method.file, ':', method.line, ": ", problem)
            count += 1
        end
    end
    for (directory, _, names) in walkdir(WORKER), name in names, (number, line) in enumerate(eachline(joinpath(directory, name)))
        length(line) > LONGEST_LINE || continue
        println(joinpath(directory, name), ':', number, ": the line is longer than $LONGEST_LINE characters")
        count += 1
    end
    return count
end

exit(lint() == 0 ? 0 : 1)
