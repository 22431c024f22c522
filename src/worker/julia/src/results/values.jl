# The two sides of a failed comparison. Test keeps only a text, with the middle of each value cut out.

"A comparison that Test prints within this many bytes is short enough to read as it is."
const SHORT_COMPARISON = 80
"Bytes of each value in which a difference is looked for."
const LONGEST_VALUE = 1 << 20
"Bytes that are kept before the first difference, and in all."
const LEAD_IN, VALUE_WINDOW = 200, 3_500
"Failures of one unit that get their values, since showing a large one takes time."
const MOST_COMPARED = 10

"`(actual, expected)`, or twice `nothing`."
function compared_values(evaluated::String)
    wanted = ncodeunits(evaluated) > SHORT_COMPARISON && RUN.units[end].shown < MOST_COMPARED
    values = wanted ? shown_operands(RUN.comparison) : nothing
    values === nothing || return values
    sides = split(evaluated, r" (?:===?|≈) ")
    return length(sides) == 2 ? (String(sides[1]), String(sides[2])) : (nothing, nothing)
end

shown_operands(::Nothing) = nothing
function shown_operands(comparison::Expr)
    operator, operands = comparison_parts(comparison)
    operator in (:(==), :(===), :≈, :isequal, :isapprox) && length(operands) == 2 || return nothing
    actual, expected = shown_value(operands[1]), shown_value(operands[2])
    (actual === nothing || expected === nothing || actual == expected) && return nothing
    shortest = min(ncodeunits(actual), ncodeunits(expected))
    same = something(findfirst(at -> codeunit(actual, at) != codeunit(expected, at), 1:shortest), shortest)
    start = max(ncodeunits(actual), ncodeunits(expected)) <= VALUE_WINDOW ? 1 : max(1, same - LEAD_IN)
    return (window(actual, start), window(expected, start))
end

function window(text::String, start::Int)
    isempty(text) && return text
    stop = min(start + VALUE_WINDOW, ncodeunits(text))
    return string(start > 1 ? "…" : "", text[thisind(text, start):thisind(text, stop)], stop < ncodeunits(text) ? "…" : "")
end

"Throws once it is full, so that showing a huge value ends early."
struct BoundedText <: IO
    buffer::IOBuffer
end

Base.write(io::BoundedText, byte::UInt8) = write(with_room(io), byte)
Base.unsafe_write(io::BoundedText, bytes::Ptr{UInt8}, count::UInt) =
    unsafe_write(with_room(io), bytes, min(count, UInt(LONGEST_VALUE)))
with_room(io::BoundedText) = position(io.buffer) < LONGEST_VALUE ? io.buffer : throw(EOFError())

"The start of what `show` prints, or `nothing` if that fails."
function shown_value(value)
    io = BoundedText(IOBuffer())
    try
        latest(show, io, value)
    catch
        position(io.buffer) < LONGEST_VALUE && return nothing
    end
    return String(take!(io.buffer))
end
