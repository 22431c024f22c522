# A generator of this worker can see methods that it would not see in a fresh process: those that came
# between the load and a patch, and those of packages that a standby loaded ahead. A run must not use them.

"Notes that the package is complete, and lets its generators see that."
function begin_image!(id::PkgId, methods::Vector{Method})
    ahead = PkgId[package for known in values(SUITE.first_imports) if known.run != RUN.number for package in known.packages]
    image = PACKAGES.images[id] = Image(current_world(), Set(ahead))
    generated = filter(is_generated, methods)
    foreach(advance_generator, generated)
    isempty(generated) || isempty(ahead) || note_foreseen!(image)
end

"Lets the generators among `added` see the patched package."
function advance_generators(added::Vector{Entry})
    generated = filter(entry -> any(is_generated, entry.methods), added)
    for entry in generated
        image_of(entry) === nothing && refuse(entry, "its package is not precompiled")
        foreach(advance_generator, filter(is_generated, entry.methods))
    end
    foreach(note_foreseen!, Base.IdSet{Image}(Image[image_of(entry) for entry in generated]))
end

image_of(entry::Entry) = get(PACKAGES.images, package_of(entry.statement.mod), nothing)

function note_foreseen!(image::Image)
    names = all_generator_names()
    for method in methods_since(isempty(image.ahead) ? image.world : WORKER_WORLD[])
        Base.moduleroot(home_of(callee_of(method.sig))) === Main && continue  # no generator can name the tests' functions
        is_users = Base.moduleroot(method.module) === Main || method.module in PACKAGES.modules
        is_named = function_name(method) in names
        could_serve = extends_foreign_function(method) ? is_trait(method) && (is_users || is_named) : is_named
        could_serve && comes_after(method, image) && push!(PACKAGES.foreseen, method)
    end
end

function comes_after(method::Method, image::Image)
    package_of(method.module) in image.ahead && return true
    entry = get(PACKAGES.entry_of, method, nothing)
    entry === nothing && return world_of(method) > image.world && method_with(method.sig) === method
    own = image_of(entry)
    return own === nothing || own.world > image.world
end

"Voids the run if a generator was given a type that leads to such a method."
function check_foresight()
    isempty(PACKAGES.foreseen) && return
    given = types_given_to_generators()
    for method in PACKAGES.foreseen
        types = filter!(type -> !is_basic(type) && type !== callee_of(method.sig), mentioned_types(method.sig))
        (isempty(types) || any(in(given), types)) || continue
        origin = place(String(method.file), method.line)
        reason = "a generated function must not see a later method of $(function_name(method)) ($origin)"
        stale(reason; voids_results = true, voids_standbys = true)
    end
end

is_basic(type::Core.TypeName) = Base.moduleroot(home_of(type)) in (Core, Base)

"With their supertypes, and the types that they are made of."
function types_given_to_generators()
    given, pending = Base.IdSet{Core.TypeName}(), Core.TypeName[]
    for entry in PACKAGES.generators, method in filter(is_generated, entry.methods), signature in signatures_used(method)
        append!(pending, mentioned_types(signature))
    end
    while !isempty(pending)
        type = pop!(pending)
        (is_basic(type) || type in given) && continue
        push!(given, type)
        append!(pending, related_types(Base.unwrap_unionall(type.wrapper)))
    end
    return given
end
