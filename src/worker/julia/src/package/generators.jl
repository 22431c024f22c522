# Generated functions. A generator sees the methods of the time when its package was loaded, and Julia
# keeps the code that it returned. So an edit to what it can call has to define it again.

"Adds what the generators of `entries` can call."
function add_generator_names!(names::Set{Symbol}, entries::Vector{Entry})
    modules = Set{Symbol}(nameof(mod) for mod in PACKAGES.modules)
    for (; bodies, ex) in entries
        # Symbols are mostly the code that it returns, unless one follows a module's name.
        isdisjoint(modules, bodies.globals) ? union!(names, bodies.globals) : add_mentions!(names, bodies)
        union!(names, macro_names(ex))
    end
    return add_generative!(names)
end

"Grows `names` by what they lead to: through calls, constants, and the macros in code that is returned."
function add_generative!(names::Set{Symbol})
    done = Set{Symbol}()
    while length(done) < length(add_reachable!(names))
        for name in setdiff(names, done)
            push!(done, name)
            foreach(entry -> union!(names, macro_names(entry.ex)), get(PACKAGES.definers, name, Entry[]))
            for entry in get(PACKAGES.declarers, name, Entry[])
                is_constant_definition(undocumented(entry.ex)) && add_mentions!(names, entry.statement.mentions)
            end
        end
    end
    return names
end

macro_names(ex) = filter!(name -> startswith(String(name), '@'), symbols(ex))

"What Base may call for any generator, as it asks the package's traits."
trait_names() = add_generative!(foldl(add_mentions!, Mentions[entry.bodies for entry in PACKAGES.traits]; init = Set{Symbol}()))

has_generators() = !isempty(PACKAGES.generators) || !isempty(PACKAGES.unowned_generators)

all_generator_names() =
    has_generators() ? add_generator_names!(trait_names() ∪ PACKAGES.unowned_generators, PACKAGES.generators) : Set{Symbol}()

"Generators work on types, so Base can call such a method for them with no name in their code to show it."
is_trait(method::Method) = extends_foreign_function(method) && takes_a_type(method.sig)

serves_a_generator(method::Method, names::Set{Symbol}) =
    function_name(method) in names || is_trait(method) || (extends_foreign_function(method) && involves(method.sig, names))

"The generated functions that can call a method which `edit` changed."
function generators_served_by(edit::Edit)
    changed = Entry[entry for (entry, _) in [edit.removed; edit.added]]
    is_served(names::Set{Symbol}) = any(entry -> any(method -> serves_a_generator(method, names), entry.methods), changed)
    has_generators() && !isempty(changed) && is_served(all_generator_names()) || return Entry[]
    serves_all = is_served(trait_names())
    if !isempty(PACKAGES.unowned_generators) && (serves_all || is_served(add_generative!(copy(PACKAGES.unowned_generators))))
        refuse(changed[1], "a generated function that `eval` defined can call it")
    end
    return filter(entry -> serves_all || is_served(add_generator_names!(Set{Symbol}(), [entry])), PACKAGES.generators)
end
