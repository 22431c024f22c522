# Generated functions. A generator sees the methods of the time when its package was loaded, and Julia
# keeps the code that it returned. So an edit to what it can call has to define it again.

"What the generators of `entries` can call. Base may ask the package's traits on their behalf."
function generator_names(entries::Vector{Entry}, names::Set{Symbol} = Set{Symbol}())
    isempty(entries) && isempty(names) && return names
    modules = Set{Symbol}(nameof(mod) for mod in PACKAGES.modules)
    for (; bodies) in entries
        # Symbols are mostly the code that it returns, unless one follows a module's name.
        isdisjoint(modules, bodies.globals) ? union!(names, bodies.globals) : add_mentions!(names, bodies)
    end
    foreach(entry -> add_mentions!(names, entry.bodies), PACKAGES.traits)
    return add_reachable!(names)
end

all_generator_names() = generator_names(PACKAGES.generators, copy(PACKAGES.unowned_generators))

"Generators work on types, so Base can call such a method for them with no name in their code to show it."
is_trait(method::Method) = extends_foreign_function(method) && takes_a_type(method.sig)

serves_a_generator(method::Method, names::Set{Symbol}) = !isempty(names) &&
    (function_name(method) in names || is_trait(method) || (extends_foreign_function(method) && involves(method.sig, names)))

"The generated functions that can call a method which `edit` changed."
function generators_served_by(edit::Edit)
    changed = Entry[entry for (entry, _) in [edit.removed; edit.added]]
    serving(names::Set{Symbol}) = filter(entry -> any(method -> serves_a_generator(method, names), entry.methods), changed)
    (isempty(changed) || isempty(serving(all_generator_names()))) && return Entry[]
    unowned = serving(generator_names(Entry[], copy(PACKAGES.unowned_generators)))
    isempty(unowned) || refuse(unowned[1], "a generated function that `eval` defined can call it")
    return filter(entry -> !isempty(serving(generator_names([entry]))), PACKAGES.generators)
end
