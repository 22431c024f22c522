# revloop sees each path that the worker asks the system about. Asking about one that cannot exist
# tells it, in order with the others, what those are for.

announce_phase(name::String) = @ccall access(("/dev/null/revloop/" * name)::Cstring, 0::Cint)::Cint

"Runs `f` in the phase `loading` or `searching`."
function in_phase(f, name::String)
    announce_phase(name)
    try
        return f()
    finally
        announce_phase("over")
    end
end
