# What test code does that cannot be undone: imports, exports and typed variables. A run that no
# longer does one of them, or relies on it too early, needs a fresh process.

function commit!(scope::Scope, what::String)
    is_new = !haskey(scope.commitments, what)
    scope.commitments[what] = (RUN.number, here())
    return is_new
end

is_current(scope::Scope, what::String) = scope.commitments[what][1] == RUN.number

"Ends the worker if a complete pass over the scope's code has left out a commitment."
function check_commitments(scope::Scope)
    for (what, (run, place)) in scope.commitments
        run == RUN.number || stale("`$what` was removed ($place)"; voids_results = true)
    end
end

function check_imported(scope::Scope, name::Symbol)
    sources = get(scope.imported, name, nothing)
    sources === nothing && return
    name in scope.clashes && RUN.number > 1 && check_chosen(scope, name, sources)
    any(what -> is_current(scope, what), sources) && return
    is_exported(Base, name) || is_exported(Core, name) || is_defined_by_tests(scope, name) ||
        stale("$name is used without `$(sources[1])` ($(here()))")
    return
end

"Which of two exports Julia takes, if any, depends on what it had resolved when the second came."
function check_chosen(scope::Scope, name::Symbol, sources::Vector{String})
    is_chosen = any(what -> is_current(scope, what) && (startswith(what, "import") || ':' in what), sources)
    is_chosen || is_defined_by_tests(scope, name) || stale("$name is exported by two modules ($(here()))")
end

"Without its `import`, a method would make a function of the tests' own."
function check_extensible(scope::Scope, name::Symbol)
    imports = filter(startswith("import"), get(scope.imported, name, String[]))
    isempty(imports) || any(what -> is_current(scope, what), imports) ||
        stale("$name is extended without `$(imports[1])` ($(here()))")
    return
end

"An import of a module can make a constant too, which Julia counts as the importer's own."
is_defined_by_tests(scope::Scope, name::Symbol) = is_own(scope.mod, name) &&
    (haskey(scope.names, name) || !is_constant(scope.mod, name) || !(value_of(scope.mod, name) isa Module))

function check_not_shadowed(scope::Scope, name::Symbol)
    name in scope.former && (is_exported(Base, name) || is_exported(Core, name) || haskey(scope.imported, name)) || return
    is_own(scope.mod, name) || stale("$name no longer hides the imported name ($(here()))")
    return
end

"Evaluates `using`, `import`, `export` or `public`."
function replay_declaration(mod::Module, ex::Expr, source::LineNumberNode)
    scope = get(SUITE.scopes, mod, nothing)
    scope === nothing && spend("the tests evaluated `$(ex.head)` in $mod ($(here()))")
    for list in ex.args, item in one_by_one(list)
        single = Expr(ex.head, item)
        evaluate() = counting_worlds(() -> eval_at(mod, single, source))
        scope === nothing && (evaluate(); continue)
        is_import(ex) ? replay_import(evaluate, scope, single) : evaluate()
        what = declaration_text(single)
        commit!(scope, what) && is_import(ex) && note_imported!(scope, what, single)
    end
end

"Splits `A: b, c` into `A: b` and `A: c`."
one_by_one(item) = isexpr(item, :(:)) ? Any[Expr(:(:), item.args[1], name) for name in item.args[2:end]] : Any[item]

function declaration_text(ex)
    ex isa Expr || return string(ex)
    parts = String[declaration_text(arg) for arg in ex.args]
    ex.head === :. && return replace(join(parts, '.'), r"\.\." => ".")
    return ex.head === :(:) ? join(parts, ": ") : ex.head === :as ? join(parts, " as ") : "$(ex.head) $(parts[1])"
end

"The module path that an import starts from, and the name that it binds."
function import_parts(item::Expr)
    item.head === :. && return item.args, item.args[end]::Symbol
    item.head === :as && return import_parts(item.args[1])[1], item.args[2]::Symbol
    return import_parts(item.args[1])[1], import_parts(item.args[2])[2]
end

function replay_import(evaluate, scope::Scope, single::Expr)
    path, name = import_parts(single.args[1])
    if path[1] in (:., :Main)
        parents = count(part -> part === :., path) - 1
        start = path[1] === :Main ? Main : foldl((mod, _) -> parentmodule(mod), 1:parents; init = scope.mod)
        foreach(part -> need!(get(SUITE.scopes, start, scope), part, false), symbols(single))
        outermost = get(path, parents + 2 + (path[1] === :Main), nothing)
        outermost isa Symbol && haskey(SUITE.scopes, start) && check_imported(SUITE.scopes[start], outermost)
        is_pending(scope, name) && hide!(scope, name)
        return evaluate()
    end
    (is_pending(scope, name) || name in scope.former) && stale("$name was defined by the tests, and is now imported ($(here()))")
    import_package(evaluate, String(path[1]::Symbol))
    run_workloads()
    compile_traced_alongside()
end

function note_imported!(scope::Scope, what::String, single::Expr)
    name = import_parts(single.args[1])[2]
    if single.head === :using && isexpr(single.args[1], :.)
        used = latest(getglobal, scope.mod, name)
        used isa Module && note_exports!(scope, what, used)
    end
    push!(get!(Vector{String}, scope.imported, name), what)
end

function note_exports!(scope::Scope, what::String, used::Module)
    meaning(mod::Module, name::Symbol) = Base.isdeprecated(mod, name) || !latest(isdefined, mod, name) ? mod : value_of(mod, name)
    for name in exported_names(used)
        push!(get!(Vector{String}, scope.imported, name), what)
        clashes = any(other -> is_exported(other, name) && meaning(other, name) !== meaning(used, name), scope.exporters)
        clashes && push!(scope.clashes, name)
    end
    push!(scope.exporters, used)
end

"A package is loaded once per worker, so each run has to ask for it in the same circumstances."
function import_package(evaluate, name::String)
    known = get(SUITE.first_imports, name, nothing)
    if known === nothing
        environment = environment_changes()
        before = RUN.packages_before_import = Set{PkgId}(keys(loaded_packages()))
        evaluate()
        packages = PkgId[id for id in keys(loaded_packages()) if !(id in before)]
        isempty(packages) || (SUITE.first_imports[name] = FirstImport(packages, environment, RUN.has_tested, RUN.number))
        return
    elseif known.run != RUN.number
        known.run = RUN.number
        if environment_changes() != known.environment && any(may_read_environment, known.packages)
            stale("$name is now loaded with other environment variables ($(here()))"; voids_standbys = true)
        elseif RUN.has_tested && !known.late && PACKAGES.has_extension
            stale("$name is now loaded after other code has run ($(here()))"; voids_standbys = true)
        end
    end
    evaluate()
end

may_read_environment(id::PkgId) =
    !comes_with_julia(loaded_packages()[id]) && any(mod -> is_own(mod, :__init__), module_tree(Module[loaded_packages()[id]]))

comes_with_julia(mod::Module) = startswith(something(pathof(Base.moduleroot(mod)), Sys.STDLIB), Sys.STDLIB)

function check_first_imports()
    unasked = String[name for (name, known) in SUITE.first_imports if known.run != RUN.number]
    isempty(unasked) || setdiff!(unasked, packages_left_to_others())
    isempty(unasked) || stale("the tests no longer load $(unasked[1])"; voids_results = true, voids_standbys = true)
    return
end

"An extension that comes after some tests may change what they would see in the next run."
function note_tracked_load(load::Load)
    RUN.has_tested && !isempty(extension_sources(load.id)) || return
    is_new(type::Core.TypeName) = !(package_of(home_of(type)) in RUN.packages_before_import)
    is_asked_for = package_mentions(:get_extension) ||
                   any(scope -> !isdisjoint((:get_extension, REFLECTION_WORDS...), scope.touched), values(SUITE.scopes))
    is_hidden(entry::Entry) =
        !(:__init__ in entry.statement.declares) && all(method -> any(is_new, required_types(method.sig)), entry.methods)
    is_asked_for || !all(is_hidden, load.entries) || return
    spend("tests ran before the extension $(load.id.name) was loaded, and it cannot be unloaded")
end
