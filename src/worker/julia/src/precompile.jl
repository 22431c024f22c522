# Everything that a worker runs is compiled into its image, so that a new one is fast at once.
# No image is written unless the worker has shown, on this Julia, that it does what a fresh process does.

"Loads, tests and patches the package in ../rehearsal, with answers to its questions laid ready."
function rehearse(directory::String)
    root = cp(joinpath(@__DIR__, "..", "rehearsal"), joinpath(directory, "Rehearsal"))
    source = joinpath(root, "src", "Rehearsal.jl")
    push!(LOAD_PATH, directory)
    messages = touch(joinpath(directory, "messages"))
    open_control(@ccall open(messages::Cstring, Base.Filesystem.JL_O_WRONLY::Cint)::Cint)
    CONTROL.next_poll = typemax(UInt64)
    append!(CONTROL.unread, codeunits("{\"type\":\"proceed\"}\n"^100))
    start(Object(
        "root" => root, "name" => "Rehearsal", "uuid" => "", "from_source" => Any[], "args" => Any[], "files_suite" => false,
        "init_worker" => nothing, "before_unit" => nothing, "coverage" => nothing,
    ))
    no_hints = """{"imports":[],"hot_files":[],"plain":[],"counts_allocations":false}"""
    command = read_json(IOBuffer("""{"role":"lead","changed":[],"hints":$no_hints}"""))
    push!(command["changed"], source)
    patches = ("by * x" => "x * by", "\nfail()" => "\n\nscale(x::Point) = x\nfail()", "= p.x" => "= +p.x")
    for edit in ("" => "", patches..., "\nfail()" => "\nfail(")
        write(source, replace(read(source, String), edit))
        serve_run(command)
    end
    write(source, PACKAGES.files[source][1].text)
    self_check(source, command, messages)
    rehearse_batches(root, command)
    pop!(LOAD_PATH)
end

"Throws unless ../rehearsal/test/self_check.jl gives the results of a fresh process after each kind of patch."
function self_check(source::String, command::Object, messages::String)
    mv(joinpath(dirname(script_path()), "self_check.jl"), script_path(); force = true)
    edits = ["" => "", "callee() = 1" => "callee() = 2\ncallee(::Int) = 0", "\ncallee(::Int) = 0" => ""]
    BINDINGS_HAVE_WORLDS && push!(edits, "LIMIT = 10" => "LIMIT = 20")
    for edit in edits
        write(source, replace(read(source, String), edit))
        copy!(CONTROL.unread, codeunits("{\"type\":\"proceed\"}\n"^4))
        serve_run(command)
        outcome = read_json(IOBuffer(last(filter(contains("self-check"), readlines(messages)))))
        is_right = outcome["counts"] == Object("passed" => 7, "failed" => 1, "errored" => 0, "broken" => 0)
        is_right && only(outcome["failures"])["expression"] == "false" || error("the self-check failed after $edit: $outcome")
    end
    ran_at_load(name::Symbol) = only(PACKAGES.definers[name]).ran_at_load
    ran_at_load(:at_load) && !ran_at_load(:caller) || error("the self-check cannot tell what ran while loading")
end

"Runs the batches of ../rehearsal/test/batches.jl twice, the second time with their modules kept."
function rehearse_batches(root::String, command::Object)
    mv(joinpath(root, "test", "batches.jl"), script_path(); force = true)
    proceed, drained = "{\"type\":\"proceed\"}\n", "{\"type\":\"drained\"}\n"
    ids = ("Rehearsal@/test/runtests.jl::item", "Rehearsal@/test/item_tests.jl::item", "file")
    answers = join("{\"type\":\"take\",\"id\":\"$id\"}\n$proceed$proceed$drained" for id in ids)
    for _ in 1:2
        copy!(CONTROL.unread, codeunits(proceed * answers * proceed))
        serve_run(command)
    end
end

function forget_rehearsal()
    global CONTROL, SETUP, WORKER, RUN = Control(-1), Setup(), Worker(), Run()
    global BASELINE, PACKAGES, SUITE, HINTS = Snapshot(), Packages(), Suite(), Hints()
    global KEPT = KeptModules()
    empty!(ITEM_FILES)
    WORKER_WORLD[] = typemax(UInt)
end

keep_compiled() do
    precompile_loading()
    precompile(main, ())
    compile_together(Any[Tuple{typeof(identity),Nothing}])
    directory = mktempdir(; cleanup = false)  # or the rehearsal's own edits would count as left behind
    redirect_stdio(() -> rehearse(directory); stdout = joinpath(directory, "output"))
    rm(directory; recursive = true)
    forget_rehearsal()
end
