"A package that uses each kind of code once, for the worker to rehearse on (../../src/precompile.jl)."
module Rehearsal

import Base: show
export Point, scale

const LIMIT = 10
const MEMO = Dict{Int,Int}()

"A point."
struct Point
    x::Int
end

macro twice(ex)
    return :(2 * $(esc(ex)))
end

for name in (:first_of, :last_of)
    @eval $name(p::Point) = p.x
end

show(io::IO, p::Point) = print(io, "Point")

"Scales."
scale(x; by = 2) = get!(() -> by * x, MEMO, x)

at_load() = 1
const LOADED = at_load()

callee() = 1
caller() = callee() + LIMIT

fail() = error("rehearsed")

end
