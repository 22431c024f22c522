# Running test items and their setups.

"One call of a runner of test items."
Base.@kwdef mutable struct ItemSuite
    const dialect::Dialect
    const files::Vector{ItemFile}
    "The package that items get by default, or none."
    const package::String = SETUP.name
    const imports::Block = using_block(Symbol[Symbol(name) for name in ("Test", package) if !isempty(name)])
    "Where two have one name, the last wins."
    const setups::Dict{Symbol,ItemSetup} = Dict(setup.name => setup for file in files for setup in file.setups)
    const init::Union{WorkerInit,Nothing} = nothing
    "Runs after each item, in a module of its own."
    const epilogue::Union{Block,Nothing} = nothing
    const retries::Int = 0
    "Whether items have time limits, and the one for those that name none."
    const is_timed::Bool = false
    const timeout::Union{Float64,Nothing} = nothing
    const failfast::Bool = false
    "Tells its modules from those of another call."
    const key::String = "batch $(RUN.batches + 1)"
    "The setup modules that have been evaluated, and the module around them."
    const modules::Dict{Symbol,Module} = Dict()
    home::Union{KeptModule,Nothing} = nothing
end

"The units for the items that `is_wanted(item)` holds for, and for all that is wrongly defined."
function item_units(is_wanted, suite::ItemSuite)
    units = BatchUnit[]
    for file in suite.files
        path = relative(file.path)
        prefix = "$(SETUP.name)@$(first(SETUP.uuid, 8))/$path"
        errors, twins, seen = copy(file.errors), Dict{String,Int}(), Dict{String,Int}()
        foreach(item -> twins[item.name] = get(twins, item.name, 0) + 1, file.items)
        for item in file.items
            number = seen[item.name] = get(seen, item.name, 0) + 1
            is_wanted(item)::Bool || continue
            if number > 1 && suite.dialect === RETEST_ITEMS
                push!(errors, (item.line, "another item in this file is named $(repr(item.name))"))
                continue
            end
            id = twins[item.name] == 1 ? "$prefix::$(item.name)" : "$prefix::$(item.name)#$number"
            unit = Unit(unique_id(id), :item, path, item.line, String[String(tag) for tag in item.tags])
            push!(units, item_unit(suite, item, unit))
        end
        for (number, (line, message)) in enumerate(errors)
            push!(units, faulty_unit(Unit(unique_id("$prefix:error$number"), :item, path, line, String[]), message))
        end
    end
    return units
end

has_default_imports(item::Item) = get(item.options, :default_imports, true)::Bool

function item_unit(suite::ItemSuite, item::Item, unit::Unit)
    (; options) = item
    blocks = Block[suite.setups[name].code for name in item.setups if haskey(suite.setups, name)]
    has_default_imports(item) && push!(blocks, suite.imports)
    suite.epilogue === nothing || push!(blocks, suite.epilogue)
    retries = clamp(max(get(options, :retries, 0), suite.retries), 0, typemax(Int32))
    timeout = suite.is_timed && haskey(options, :timeout) ? ceil(Float64(options[:timeout])) : suite.timeout
    return BatchUnit(;
        unit, item.name, body = () -> run_item(suite, item, unit.id), blocks = push!(blocks, item.code),
        failfast = get(options, :failfast, suite.failfast), retries = retries == 0 ? nothing : Int(retries), timeout,
    )
end

function run_item(suite::ItemSuite, item::Item, id::String)
    suite.init === nothing || as_setup(() -> initialise(suite.init))
    suite.dialect === TEST_ITEMS &&
        return cd(() -> is_skipped(item, id) || evaluate_item(suite, item, id), dirname(item.code.file))
    is_skipped(item, id) && return
    try
        evaluate_item(suite, item, id)
    finally
        suite.epilogue === nothing || CONTROL.cancelled || run_epilogue(suite, item, id)
    end
end

"Evaluates the item's `skip`, and records it if it holds."
function is_skipped(item::Item, id::String)
    skip = get(item.options, :skip, false)
    skip isa Bool || (skip = run_apart("skip of $id", evaluating(skip, item.code.file, item.line)))
    skip isa Bool || error("`skip` must give `true` or `false`, but gave a $(latest(string, typeof(skip)))")
    skip && Test.record(open_testsets()[end], Broken(:skipped, item.name))
    return RUN.units[end].skipped = skip
end

function evaluate_item(suite::ItemSuite, item::Item, id::String)
    # Modules, and the code of snippets.
    setups = as_setup(() -> Any[evaluate_setup(suite, name) for name in item.setups])
    signature = declarations_shape(Block[filter(setup -> setup isa Block, setups); item.code])
    signature = foldl((seed, setup) -> setup isa Module ? hash(objectid(setup), seed) : seed, setups; init = signature)
    kept = keep_module(id, hash(has_default_imports(item) ? suite.package : "none", hash(item.scopes_shape, signature)))
    try
        fill_module(kept) do mod
            has_default_imports(item) && import_defaults(mod, suite.imports)
            note_unit_begins()
            for (name, setup) in zip(item.setups, setups)
                setup isa Module ? use_module(mod, setup, name) : as_setup(() -> run_block(mod, setup))
            end
            run_block(mod, item.code)
        end
    finally
        # TestItemRunner lets go of an item's data at once.
        suite.dialect === TEST_ITEMS && clear_variables!(SUITE.scopes[kept.mod])
    end
    return true
end

function run_epilogue(suite::ItemSuite, item::Item, id::String)
    signature = hash(has_default_imports(item), shape(Expr(:block, Any[form.ex for form in suite.epilogue.forms]...)))
    fill_module(keep_module("end of $id", signature)) do mod
        has_default_imports(item) && import_defaults(mod, suite.imports)
        run_block(mod, suite.epilogue)
    end
end

"The setup's module, which is evaluated once per run, or the code of a snippet."
function evaluate_setup(suite::ItemSuite, name::Symbol)
    haskey(suite.modules, name) && return suite.modules[name]
    setup = get(suite.setups, name, nothing)
    if setup === nothing
        is_in_main = suite.dialect === RETEST_ITEMS && is_module_in_main(name)
        return is_in_main ? value_of(Main, name) : error("the setup $name is not defined")
    end
    setup.is_snippet && return setup.code
    key, signature = "setup $name of $(suite.key)", declarations_shape([setup.code])
    place = suite.dialect === TEST_ITEMS ? (; parent = setups_home(suite).mod, name) : (;)
    kept = keep_module(key, signature; place..., is_shared = true)
    note_unit_begins()
    try
        fill_module(mod -> run_block(mod, setup.code), kept)
    catch
        # The next item evaluates it again, so other setups may come to know two modules of its name.
        suite.home === nothing || CONTROL.cancelled || (suite.home.is_dropped = true)
        rethrow()
    end
    hide_pending!(SUITE.scopes[kept.mod])
    suite.dialect === RETEST_ITEMS && is_own(kept.mod, :__init__) && latest(value_of(kept.mod, :__init__))
    return suite.modules[name] = kept.mod
end

function is_module_in_main(name::Symbol)
    need!(SUITE.scopes[Main], name, true)
    return is_bound(Main, name) && value_of(Main, name) isa Module
end

"TestItemRunner's setups can import each other, so they are all replaced when one has to be."
function setups_home(suite::ItemSuite)
    suite.home === nothing || return suite.home
    modules = sort!(filter!(setup -> !setup.is_snippet, collect(values(suite.setups))); by = setup -> setup.name)
    signature = foldl((seed, setup) -> hash(setup.name, hash(declarations_shape([setup.code]), seed)), modules; init = UInt(0))
    return suite.home = keep_module("setups of $(suite.key)", signature; is_shared = true)
end
