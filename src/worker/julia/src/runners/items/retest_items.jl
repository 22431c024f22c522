# Where ReTestItems looks for items, and what its options mean.

const RETEST_FILE = r"[_-]tests?\.jl$"
const RETEST_SETUP_FILE = r"[_-]testsetups?\.jl$"

"Those after `worker_init_expr` bear on what it prints and on how it schedules, but on no verdict."
const RETEST_KEYWORDS = (
    :name, :tags, :nworkers, :nworker_threads, :retries, :testitem_timeout, :failfast, :testitem_failfast,
    :test_end_expr, :worker_init_expr, :logs, :report, :verbose_results, :debug, :memory_threshold, :gc_between_testitems,
    :failures_first, :timeout_profile_wait, :validate_paths,
)

"Stands in for ReTestItems' `runtests`. Where that would throw, it is left to."
function run_retest_items(::Function, args::Vector{Any}, options::Options)
    admits = !isempty(args) && args[1] isa Function ? popfirst!(args) : Returns(true)
    paths = Any[arg isa Module ? pkgdir(arg) : arg for arg in args]
    is_known = !isempty(paths) && all(is_retest_path, paths) && keys(options) ⊆ RETEST_KEYWORDS
    # It includes the test files in `Main`.
    need!(SUITE.scopes[Main], Symbol("@testitem"), true)
    is_known && latest(isdefined, Main, Symbol("@testitem")) || return Declined()
    suite = retest_suite(String[realpath(path) for path in paths], options)
    suite === nothing && return Declined()
    name, tags = get(options, :name, nothing), something(get(options, :tags, nothing), Symbol[])
    units = item_units(suite) do item
        latest(admits, (; item.name, tags = copy(item.tags))) && (tags isa Symbol ? tags in item.tags : tags ⊆ item.tags) &&
            (name === nothing || (name isa Regex ? occursin(name, item.name) : name == item.name))
    end
    isempty(units) && return Declined()
    inits = suite.init === nothing ? Block[] : [suite.init.block]
    suite.is_timed && could_see_script(Block[block for unit in units for block in unit.blocks], inits) && return Declined()
    suite.init !== nothing && RUN.is_lead && initialise(suite.init)
    run_batch(units)
    return nothing
end

"Whether `path` is one that may hold items of this package."
function is_retest_path(path)
    path isa AbstractString && ispath(path) || return false
    isdir(path) || occursin(RETEST_FILE, path) || occursin(RETEST_SETUP_FILE, path) || return false
    directory = directory_in_package(isdir(path) ? path : dirname(abspath(path)))
    while directory !== nothing && directory != SETUP.root
        is_own_directory(directory) || return false
        directory = dirname(directory)
    end
    return directory !== nothing
end

is_own_directory(path::String) =
    !startswith(basename(path), '.') && (path == dirname(script_path()) || project_file_in(path) === nothing)

function retest_item_files(requested::Vector{String})
    is_wanted(path::String) = isvalid(path) && !startswith(basename(path), '.') &&
        (occursin(RETEST_SETUP_FILE, path) || (occursin(RETEST_FILE, path) && any(start -> startswith(path, start), requested)))
    paths = filter!(path -> is_wanted(path) && is_readable_file(path), files_below(is_own_directory, SETUP.root))
    return ItemFile[read_items(path, read(path, String), RETEST_ITEMS) for path in paths]
end

"The suite that these options describe, or `nothing` if this process cannot stand for its workers."
function retest_suite(requested::Vector{String}, options::Options)
    function option(name::Symbol, type::Type, default)
        variable = get(ENV, "RETESTITEMS_$(uppercase(String(name)))", nothing)
        return get(() -> variable === nothing ? default : type === String ? variable : parse(type, variable), options, name)
    end
    has_workers = option(:nworkers, Int, 0) > 0
    threads = option(:nworker_threads, String, nothing)
    init, epilogue = (get(options, name, Expr(:block)) for name in (:worker_init_expr, :test_end_expr))
    init isa Expr && isexpr(epilogue, :block) || return nothing
    (has_workers ? threads === nothing || string(threads) == string(Threads.nthreads()) : isempty(init.args)) || return nothing
    timeout = has_workers ? option(:testitem_timeout, Float64, nothing) : nothing
    script = given_code(nothing)
    ending = Block(script.file, map(with_soft_scope, forms_in(epilogue, script.forms[1].line)))
    return ItemSuite(;
        dialect = RETEST_ITEMS, files = retest_item_files(requested),
        init = isempty(init.args) ? nothing : WorkerInit(given_code(Expr(:toplevel, init.args...)), false),
        epilogue = isempty(epilogue.args) ? nothing : ending,
        retries = option(:retries, Int, 0), is_timed = has_workers,
        timeout = timeout === nothing ? nothing : ceil(Float64(timeout)),
        failfast = option(:testitem_failfast, Bool, option(:failfast, Bool, false)),
    )
end

"Runs the items of a package that calls no runner: by ReTestItems' rules if its tests depend on that."
function run_uncalled_items()
    suite = if Base.identify_package("ReTestItems") === nothing
        ItemSuite(; dialect = TEST_ITEMS, files = test_item_files(SETUP.root))
    else
        ItemSuite(; dialect = RETEST_ITEMS, files = retest_item_files([SETUP.root]), is_timed = true)
    end
    units = item_units(Returns(true), suite)
    isempty(units) || run_batch(units)
    return
end
