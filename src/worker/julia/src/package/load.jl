# Loading a package. What the user can edit is loaded from source, so that it can be patched, and
# is then made to look as if it had come from an image.

"The user's own code, and all that depends on it: no image of those would be valid."
function is_from_source(id::PkgId, path::String)
    id.uuid === nothing && return true  # a test module, found on the load path
    string(id.uuid) in SETUP.from_source && return true
    return any(source -> string(source.uuid) in SETUP.from_source, extension_sources(id))
end

"Every package load comes through here."
function load_package(from_image, id::PkgId, path::Union{String,Nothing})
    PACKAGES.patching && stale("the edit loads the package $(id.name)")
    stop_recompiling()  # what it compiles would seem to have run while loading
    from_source = path !== nothing && is_from_source(id, path)
    load = Load(id, from_source, changes(BASELINE), string(id) in HINTS.plain, Entry[], Entry[], () -> nothing)
    world, background = current_world(), background_work()
    push!(PACKAGES.loading, load)
    try
        return in_phase(() -> from_source ? load_tracked(load, path) : as_precompiling(from_image, false), "loading")
    catch
        from_source && note_failed_load(id)
        rethrow()
    finally
        pop!(PACKAGES.loading)
        push!(PACKAGES.worlds, world+1:current_world())
        started = work_besides(background)
        append!(PACKAGES.background, started)
        PACKAGES.has_own_task |= from_source && !isempty(started)
        adopt_load!(load)
    end
end

function load_tracked(load::Load, path::String)
    push!(PACKAGES.roots, package_directory(load.id, path))
    PACKAGES.has_extension |= !isempty(extension_sources(load.id))
    used_before = Base.IdSet{Entry}(Entry[entry for entry in all_entries() if any(was_used, entry.methods)])
    counted_before = count_into(nothing)
    load.conclude = begin_as_image(load)
    dependencies = Set{String}()
    try
        return noting_dependencies(() -> load_from_source(load.id, path), dependencies)
    finally
        load.conclude()
        count_into(counted_before)
        foreach(path -> haskey(PACKAGES.files, path) || report_read(path, nothing), dependencies)
        union!(PACKAGES.dependencies, dependencies)
        note_what_ran!(load.entries, used_before)
        foreach(cover_literals!, load.entries)
        note_tracked_load(load)
    end
end

package_directory(id::PkgId, path::String) = id.uuid === nothing ? dirname(path) : dirname(dirname(path))

"""
Gives the package's top-level code the surroundings of a precompilation process, and returns the
function that ends them. An image keeps only the package's own state, so that function undoes the rest.
"""
function begin_as_image(load::Load)
    suites_environment, suites_directory = Dict{String,String}(ENV), pwd()
    original = copy(setting(BASELINE, :ENV).saved::Dict{String,String})
    set_environment(original)
    cd(SETUP.root)
    world = current_world()
    return function ()
        load.conclude = () -> nothing
        count_into(COUNTERS.initialisation)
        methods = filter!(method -> package_of(method.module) == load.id, methods_since(world))
        foreach(method -> haskey(PACKAGES.entry_of, method) || note_unowned!(method), methods)
        if !load.plain
            restore!(BASELINE, load.earlier)
            put_back!(setting(BASELINE, :ENV))
            begin_image!(load.id, methods)
            for mod in PACKAGES.modules
                package_of(mod) == load.id && foreach(name -> backdate(mod, name), own_names(mod))
            end
        end
        set_environment(merge!(suites_environment, Dict{String,String}(setdiff(Dict{String,String}(ENV), original))))
        cd(suites_directory)
    end
end

function note_unowned!(method::Method)
    mention_body!(get!(Mentions, PACKAGES.unowned, function_name(method)), method)
    is_generated(method) && push!(PACKAGES.unowned_generators, generator_name(method))
    return
end

"Makes what the load did part of the state that each run starts from."
function adopt_load!(load::Load)
    mixed = adopt_changes!(BASELINE, load.earlier)
    mixed === nothing || spend("both the tests and the loading of $(load.id.name) changed $mixed")
    cover_packages!()
end

function cover_packages!()
    for (id, mod) in collect(loaded_packages())
        is_exempt = mod in (Core, Base, Main, @__MODULE__) || any(load -> load.id == id, PACKAGES.loading)
        is_exempt || haskey(BASELINE.names, mod) || cover_module!(BASELINE, mod)
    end
end

"State can also hide in a method, as the variables of a `let` around it."
function cover_literals!(entry::Entry)
    origin = GlobalRef(entry.statement.mod, isempty(entry.methods) ? :_ : function_name(entry.methods[1]))
    cover!(BASELINE, splice!(entry.bodies.objects, eachindex(entry.bodies.objects)), origin)
    empty!(entry.statement.mentions.objects)
end

