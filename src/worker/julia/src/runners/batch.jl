# Independent units: the lead offers them, and each worker that reaches the batch takes its share.

Base.@kwdef struct BatchUnit
    unit::Unit
    "Of the testset around its code."
    name::String
    "Runs its code."
    body::Function
    "All the code that `body` runs."
    blocks::Vector{Block}
    failfast::Bool = false
    retries::Union{Int,Nothing} = nothing
    timeout::Union{Float64,Nothing} = nothing
    "Flags and environment for a process of its own."
    dedicated::Union{NamedTuple,Nothing} = nothing
end

"Its results belong to its units alone, so the testsets around a batch are out of sight meanwhile."
function run_batch(units::Vector{BatchUnit})
    RUN.has_run_suite = true
    batch = RUN.batches += 1
    RUN.is_lead && send((; type = :offer, batch, units = Any[Offer(unit) for unit in units]))
    by_id = Dict{String,BatchUnit}(unit.unit.id => unit for unit in units)
    left = copy(by_id)
    without_testsets() do
        while (answer = ask((; type = :next, batch)))["type"] == "take"
            id = answer["id"]::String
            taken = get(by_id, id, nothing)
            RUN.has_taken_units = true
            run_taken(taken === nothing ? unknown_unit(id) : taken) && delete!(left, id)
        end
    end
    check_cancelled()
    foreach(unit -> append!(RUN.blocks_not_run, unit.blocks), values(left))
end

struct Offer
    unit::Unit
    retries::Union{Int,Nothing}
    timeout::Union{Float64,Nothing}
    reached::Bool
    dedicated::Union{NamedTuple,Nothing}
end

Offer(unit::BatchUnit) = Offer(unit.unit, unit.retries, unit.timeout, is_reached_by_edit(unit.blocks), unit.dedicated)

unknown_unit(id::String) = faulty_unit(
    Unit(id, :file, "test/runtests.jl", 1, String[]),
    "test/runtests.jl declares other units in one worker than in another; run it with --jobs 1",
)

"A unit that stands for something that is wrongly defined."
function faulty_unit(unit::Unit, message::String)
    failure = Failure(; kind = :load, unit.file, unit.line, testset = String[], message)
    return BatchUnit(; unit, name = unit.id, body = () -> count_error(failure), blocks = Block[])
end

"Returns whether the unit's code came to its end."
function run_taken(taken::BatchUnit)
    is_complete = run_unit(taken.unit; reported = true) do
        open, testset = RUN.units[end], DefaultTestSet(taken.name; taken.failfast)
        push!(open.failed, testset)
        try
            within_testset(taken.body, testset)
            return true
        catch exception
            CONTROL.cancelled && rethrow()
            if exception isa SetupFailure
                count_exception(exception.cause, :load)
            elseif !stops_the_suite(innermost_cause(exception))
                count_exception(exception)
            end
            return false
        end
    end
    return is_complete === true
end

"Wraps what a unit's setup threw."
struct SetupFailure <: Exception
    cause::Any
end

function as_setup(body)
    try
        return body()
    catch exception
        CONTROL.cancelled && rethrow()
        rethrow(SetupFailure(exception))
    end
end

"""
Called before a unit's own code. Another worker may never run what it imports, so no standby must
load that ahead.
"""
note_unit_begins() = RUN.has_tested = true

"The packages that units import which did not run to their end on this worker."
packages_left_to_others() = imported_packages!(Set{String}(), RUN.blocks_not_run)
