# A runner's own workers have not run the script, and revloop's have. Where that could show, the
# runner has to be called.

"Whether units with the code `blocks`, after `inits` in `Main`, could tell that the script has run."
function could_see_script(blocks::Vector{Block}, inits::Vector{Block})
    has_changed_packages() && return true
    used, code = survey(blocks).from_main, Expr(:block, Any[form.ex for init in inits for form in init.forms]...)
    union!(used, setdiff!(symbols(code), assigned_names!(Set{Symbol}(), code, false)))
    imported = imported_packages!(Set{String}(), inits)
    return any(name -> is_from_script(name, imported), used) || has_own_extension(imported_packages!(imported, blocks))
end

"Whether the script has changed the state of a package, or given a method to types that are not its own."
function has_changed_packages()
    is_changed_state((cell, origin)) = !comes_with_julia(origin.mod) && is_changed(cell)
    is_foreign(definition::Definition) = !is_pending(definition) && !definition.site.is_closure && isempty(definition.owners)
    return any(is_changed_state, zip(BASELINE.cells, BASELINE.origins)) || any(is_foreign, SUITE.scopes[Main].definitions)
end

"Whether the script has given `name` a meaning in `Main`, other than by importing one of `imported`."
function is_from_script(name::Symbol, imported::Set{String})
    scope = SUITE.scopes[Main]
    is_own(Main, name) && return !is_pending(scope, name) && !(name in WORKER.main_names)
    sources = filter(what -> is_current(scope, what), get(scope.imported, name, String[]))
    return !isempty(sources) && !is_exported(Base, name) && isdisjoint(imported, imported_package.(sources))
end

"The package that a commitment such as `using A.B: c` starts from."
imported_package(what::String) = String(split(what, (' ', '.', ':'))[2])

"Whether the script has brought in an extension of the package by an import that is not among `imported`."
has_own_extension(imported::Set{String}) = any(SUITE.first_imports) do (name, known)
    is_own_extension(id::PkgId) = !isempty(extension_sources(id)) && is_from_source(id, "")
    known.run == RUN.number && !(name in imported) && any(is_own_extension, known.packages)
end
