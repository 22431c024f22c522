module Failures

using Test, Rehearsal

@testset "failures" begin
    @test scale(1) == 3
    @test "a" == "b"
    @test collect(1:50) == collect(2:51)
    @test rand(50) ≈ rand(50)
    @test "a"^50 == "b"^50
    @test false
    @test Rehearsal.fail()
    @test Rehearsal.missing_name()
    @test scale(nothing, nothing)
    @test_throws ArgumentError 1
    Rehearsal.fail()
end

end
