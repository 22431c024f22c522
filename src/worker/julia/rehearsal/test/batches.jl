using Test, Rehearsal
using Rehearsal: @twice

macro testitem(args...) end
macro testmodule(args...) end

module TestItemRunner
function run_tests end
end

module ReTestItems
function runtests end
end

module ParallelTestRunner
function runtests end
filter_tests!(suite, args) = true
end

@testmodule Shared begin
    export CASE
    const CASE = 1
end

@testitem "item" tags = [:fast] setup = [Shared] skip = VERSION < v"1" begin
    @test scale(CASE) == 2
end

TestItemRunner.run_tests(joinpath(@__DIR__, ".."); filter = item -> true)
ReTestItems.runtests(Rehearsal)
ParallelTestRunner.runtests(
    Rehearsal, (; list = nothing); testsuite = Dict("file" => :(@test true)), init_code = :(using Rehearsal),
)
