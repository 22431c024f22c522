# Loads the worker from its own image, and leaves no trace of that on the suite's paths. Building the
# image ends in a self-check (src/precompile.jl); an untested Julia that fails it gets the plain worker.
let here = @__DIR__, load_path = copy(LOAD_PATH), worker = nothing
    failed_check = joinpath(here, "depot", string("failed-self-check-", Base.VERSION_STRING))
    if !haskey(ENV, "REVLOOP_PLAIN_WORKER") && !isfile(failed_check)
        copy!(LOAD_PATH, [here, "@stdlib"])
        pushfirst!(DEPOT_PATH, joinpath(here, "depot"))
        try
            worker = Base.require(Main, :RevloopWorker)
        catch
            VERSION.minor in (10, 12) && rethrow()
            mkpath(dirname(failed_check))
            touch(failed_check)
        end
        popfirst!(DEPOT_PATH)
        copy!(LOAD_PATH, load_path)
    end
    worker === nothing && (worker = Base.include(@__MODULE__, joinpath(here, "src", "PlainWorker.jl")))
    Base.invokelatest(Base.invokelatest(getglobal, worker, :main))
end
