# State that belongs to the process, not to a package.

setting(snapshot::Snapshot, name::Symbol) =
    snapshot.cells[findfirst(cell -> cell isa Setting && cell.object === name, snapshot.cells)]::Setting

function cover_process!(snapshot::Snapshot)
    for cell in process_settings()
        track!(snapshot, cell, GlobalRef(Base, cell.object))
    end
    for variable in base_variables()
        cover!(snapshot, track!(snapshot, Variable(variable, nothing), variable), variable)
    end
    cover!(snapshot, base_registries(), GlobalRef(Main, :Base))
end

process_settings() = Setting[
    Setting(:ENV, () -> Dict{String,String}(ENV), set_environment, nothing),
    Setting(:pwd, working_directory, path -> isdir(path) && (cd(path); true), nothing),
    Setting(:streams, standard_streams, set_streams, nothing),
    Setting(:atexit, () -> copy(exit_hooks()), hooks -> (copy!(exit_hooks(), hooks); true), nothing),
    Setting(:tempname, () -> copy(temporary_paths()), remove_other_temporaries, nothing),
    Setting(:mktempdir, temporary_files, _ -> false, nothing),
    Setting(:umask, () -> (mask = set_umask(0o022); set_umask(mask); mask), mask -> (set_umask(mask); true), nothing),
    Setting(:GC, () -> (enabled = GC.enable(true); GC.enable(enabled); enabled), on -> (GC.enable(on); true), nothing),
    Setting(:BLAS, blas_threads, count -> (set_blas_threads(count); true), nothing),
    Setting(:subnormals, get_zero_subnormals, set_zero_subnormals, nothing),
]

set_umask(mask::Integer) = @ccall umask(mask::Cuint)::Cuint

function set_environment(variables::Dict{String,String})
    foreach(name -> delete!(ENV, name), setdiff(keys(ENV), keys(variables)))
    merge!(ENV, variables)
    return true
end

"The variables that the suite has set or removed."
function environment_changes()
    saved = setting(BASELINE, :ENV).saved::Dict{String,String}
    return sort!(String[string(name, '=', value) for (name, value) in symdiff(Dict{String,String}(ENV), saved)])
end

function working_directory()
    try
        return pwd()
    catch
        return ""  # a test has removed it
    end
end

standard_streams() = Any[stdin, stdout, stderr, isopen(stdout), isopen(stderr)]

function set_streams(saved::Vector{Any})
    isopen(saved[2]) && isopen(saved[3]) && stdin === saved[1] || return false
    redirect_stdout(saved[2])
    redirect_stderr(saved[3])
    return true
end

"The size and time of each file in a temporary directory, such as one that an `__init__` made."
function temporary_files()
    paths = String[
        joinpath(root, name) for path in keys(temporary_paths()) if isdir(path)
        for (root, _, names) in walkdir(path; onerror = identity) for name in names
    ]
    return Dict{String,Tuple{Int,Float64}}(path => (filesize(path), mtime(path)) for path in paths)
end

"Does what Julia does with temporary files when it exits."
function remove_other_temporaries(kept)
    for path in setdiff(keys(temporary_paths()), keys(kept))
        delete!(temporary_paths(), path)
        try
            rm(path; recursive = true, force = true)
        catch exception
            exception isa Base.IOError || rethrow()
        end
    end
    return true
end

"Runs the exit hooks that the suite has added, as the end of its process would."
function run_new_exit_hooks()
    kept = setting(BASELINE, :atexit).saved
    while (index = findfirst(hook -> !any(old -> old === hook, kept), exit_hooks())) !== nothing
        hook = popat!(exit_hooks(), index)
        try
            latest(hasmethod, hook, (Cint,)) ? latest(hook, Cint(0)) : latest(hook)
        catch exception
            latest(showerror, stderr, exception)  # Julia reports it, and keeps its exit code
        end
    end
end

work_besides(known::Vector{Any}) = filter!(work -> !any(other -> other === work, known), background_work())
