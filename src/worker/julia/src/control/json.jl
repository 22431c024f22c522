# As much JSON as the control channel needs, since the worker may load no package.

"Writes a struct or a named tuple as an object, and a vector or a tuple as an array."
function write_json(io::IOBuffer, value)
    if value isa String
        write_string(io, value)
    elseif value isa Symbol
        write_string(io, String(value))
    elseif value === nothing
        write(io, "null")
    elseif value isa Union{Bool,Int,UInt32,Float64}
        print(io, value)
    elseif value isa Array || value isa Tuple
        write(io, '[')
        for (index, item) in enumerate(value)
            index > 1 && write(io, ',')
            write_json(io, item)
        end
        write(io, ']')
    else
        write(io, '{')
        for (index, key) in enumerate(keys_of(typeof(value)))
            write(io, key)
            write_json(io, getfield(value, index))
        end
        write(io, '}')
    end
    return
end

const KEYS = IdDict{DataType,Vector{String}}()

"What precedes each field's value."
keys_of(type::DataType) = get!(KEYS, type) do
    String[string(index == 1 ? "" : ",", '"', fieldname(type, index)::Symbol, "\":") for index in 1:fieldcount(type)]
end

is_plain_byte(byte::UInt8) = 0x20 <= byte < 0x80 && byte != UInt8('"') && byte != UInt8('\\')

function write_string(io::IOBuffer, text::String)
    write(io, '"')
    all(is_plain_byte, codeunits(text)) && return write(io, text) + write(io, '"')
    for char in text
        if !isvalid(char)
            write(io, '\ufffd')
        elseif char < ' ' || char == '"' || char == '\\'
            write(io, "\\u", string(UInt32(char); base = 16, pad = 4))
        else
            write(io, char)
        end
    end
    write(io, '"')
end

const Object = Dict{String,Any}

strings(list) = String[item::String for item in list::Vector{Any}]

const ESCAPES = Dict('b' => '\b', 'f' => '\f', 'n' => '\n', 'r' => '\r', 't' => '\t')

"Reads one value of compact JSON, as serde_json writes it."
function read_json(io::IOBuffer)
    char = read(io, Char)
    char == '"' && return read_string(io)
    if char == '['
        items = Any[]
        read_items(() -> push!(items, read_json(io)), io, ']')
        return items
    elseif char == '{'
        object = Object()
        read_items(io, '}') do
            key = read_json(io)::String
            skip(io, 1)
            object[key] = read_json(io)
        end
        return object
    end
    word = string(char)
    while !(peek(io, Char) in ",]}")
        word *= read(io, Char)
    end
    return word == "null" ? nothing : word == "true" ? true : word == "false" ? false : parse(Float64, word)
end

function read_items(read_item, io::IOBuffer, close::Char)
    peek(io, Char) == close && return skip(io, 1)
    read_item()
    while read(io, Char) == ','
        read_item()
    end
end

function read_string(io::IOBuffer)
    text = IOBuffer()
    while (char = read(io, Char)) != '"'
        if char == '\\'
            char = read(io, Char)
            char = char == 'u' ? Char(parse(UInt16, String(read(io, 4)); base = 16)) : get(ESCAPES, char, char)
        end
        write(text, char)
    end
    return String(take!(text))
end
