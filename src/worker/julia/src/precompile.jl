# Everything that a worker runs is compiled into its image, so that a new one is fast at once.

"Loads, tests and patches the package in ../rehearsal, with answers to its questions laid ready."
function rehearse(directory::String)
    root = cp(joinpath(@__DIR__, "..", "rehearsal"), joinpath(directory, "Rehearsal"))
    source = joinpath(root, "src", "Rehearsal.jl")
    push!(LOAD_PATH, directory)
    open_control(@ccall open(NO_OUTPUT::Cstring, Base.Filesystem.JL_O_WRONLY::Cint)::Cint)
    CONTROL.next_poll = typemax(UInt64)
    append!(CONTROL.unread, codeunits("{\"type\":\"proceed\"}\n"^100))
    settings = ("root" => root, "name" => "Rehearsal", "uuid" => "", "from_source" => Any[], "args" => Any[], "files_suite" => false)
    start(Object(settings..., "init_worker" => nothing, "before_unit" => nothing, "coverage" => nothing))
    command = read_json(IOBuffer("""{"role":"lead","changed":[],"hints":{"imports":[],"hot_files":[],"plain":[]}}"""))
    push!(command["changed"], source)
    for edit in ("" => "", "by * x" => "x * by", "\nfail()" => "\n\nscale(x::Point) = x\nfail()", "= p.x" => "= +p.x", "\nfail()" => "\nfail(")
        write(source, replace(read(source, String), edit))
        serve_run(command)
    end
    rehearse_batches(root, command)
    pop!(LOAD_PATH)
end

"Runs the batches of ../rehearsal/test/batches.jl twice, the second time with their modules kept."
function rehearse_batches(root::String, command::Object)
    write(joinpath(root, "src", "Rehearsal.jl"), PACKAGES.files[joinpath(root, "src", "Rehearsal.jl")][1].text)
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
