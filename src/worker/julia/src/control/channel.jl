# The control channel (../../../protocol.rs). Its calls block the thread on purpose: while the
# worker waits, no task that a test left behind can run.

const CONTROL_DESCRIPTOR = 3
const STALE_EXIT_CODE = 100
const CANCEL_POLL_NANOSECONDS = 5_000_000

mutable struct Control
    const descriptor::Cint
    const unread::Vector{UInt8}
    cancelled::Bool
    next_poll::UInt64
end
Control(descriptor::Integer) = Control(descriptor, UInt8[], false, 0)

global CONTROL::Control = Control(-1)

function open_control(descriptor::Integer)
    F_SETFD, FD_CLOEXEC = 2, 1
    @ccall fcntl(descriptor::Cint, F_SETFD::Cint; FD_CLOEXEC::Cint)::Cint
    global CONTROL = Control(descriptor)
end

"Ends the process with no exit hook or finalizer, which could hang."
quit(code::Int) = @ccall _exit(code::Cint)::Union{}

"The bytes that a `read` or `write` moved. The worker ends when revloop has gone."
transferred(count::Int) = count > 0 ? count : count < 0 && Libc.errno() == Libc.EINTR ? 0 : quit(0)

function send(message)
    io = IOBuffer()
    write_json(io, message)
    write(io, '\n')
    bytes, sent = take!(io), 0
    GC.@preserve bytes while sent < length(bytes)
        rest = length(bytes) - sent
        sent += transferred(@ccall write(CONTROL.descriptor::Cint, pointer(bytes, sent + 1)::Ptr{UInt8}, rest::Csize_t)::Int)
    end
end

function receive()
    unread, searched = CONTROL.unread, 0
    while (line_end = findnext(==(UInt8('\n')), unread, searched + 1)) === nothing
        searched = length(unread)
        chunk = Vector{UInt8}(undef, 16384)
        count = transferred(@ccall read(CONTROL.descriptor::Cint, chunk::Ptr{UInt8}, length(chunk)::Csize_t)::Int)
        append!(unread, resize!(chunk, count))
    end
    return read_json(IOBuffer(splice!(unread, 1:line_end)))::Object
end

function has_command(within_milliseconds::Int = 0)
    POLLIN = Cshort(1)
    request = Ref((CONTROL.descriptor, POLLIN, Cshort(0)))
    return !isempty(CONTROL.unread) || (@ccall poll(request::Ptr{Cvoid}, 1::Culong, within_milliseconds::Cint)::Cint) > 0
end

"Sends a question and returns its answer. A `cancel` may come first."
function ask(question)
    Libc.flush_cstdio()
    send(question)
    while (answer = receive())["type"] == "cancel"
        CONTROL.cancelled = true
    end
    return answer
end

"Whether a newer save has superseded the run. Cheap enough to ask at every test."
function is_cancelled()
    now = time_ns()
    if !CONTROL.cancelled && now >= CONTROL.next_poll
        CONTROL.next_poll = now + CANCEL_POLL_NANOSECONDS
        has_command() && (CONTROL.cancelled = receive()["type"] == "cancel")
    end
    return CONTROL.cancelled
end

function give_up(reason::String, hints, voids_results::Bool = false, voids_standbys::Bool = false)
    send((; type = :stale, reason, voids_results, voids_standbys, hints))
    Core.println(Core.stderr, reason)  # for a rehearsal, which nobody listens to
    quit(STALE_EXIT_CODE)
end
