# Holds in a fresh process whatever the source says, but for the last test.
using Test, Rehearsal
using Rehearsal: @twice

source = read(pathof(Rehearsal), String)
number_after(text) = parse(Int, match(Regex("\\Q$text\\E = (\\d+)"), source)[1])

@testset "self-check" begin
    @test Rehearsal.caller() == number_after("callee()") + number_after("LIMIT")
    @test hasmethod(Rehearsal.callee, (Int,)) == occursin("callee(::Int)", source)
    # To name the field would have moved methods compiled again, and their lines not put right in place.
    @test split(source, '\n')[getfield(which(Rehearsal.caller, ()), Symbol("line"))] == "caller() = callee() + LIMIT"
    @test isempty(Rehearsal.MEMO) && scale(1) == @twice(1)
    @test !haskey(ENV, "REVLOOP_REHEARSED")
    @test !isdefined(Main, :late_variable) && !isdefined(Main, :late_function)
    @test !hasmethod(abs, (Point,))
    @test false
end

ENV["REVLOOP_REHEARSED"] = late_variable = "yes"
late_function() = 1
Base.abs(point::Point) = point
