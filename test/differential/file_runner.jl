# Never edited: what `suite = "files"` means, for the oracle.
using Test
# A failing `__init__` fails only the first import in a process, so counts would depend on the workers.
import Demo

@testset "files" begin
    @testset "$name" for name in setdiff(filter(endswith(".jl"), readdir()), ["runtests.jl"])
        Base.include(Core.eval(Main, :(module $(gensym()) using Test end)), name)
    end
end
