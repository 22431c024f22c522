# The units of a plain `test/runtests.jl`, and of test modules.

script_path() = joinpath(SETUP.root, "test", "runtests.jl")

function run_script()
    run_unit(Unit("test/runtests.jl", :script, "test/runtests.jl", 1, String[])) do
        try
            init_worker()
            isfile(script_path()) && !SETUP.files_suite && latest(Base.include, Main, script_path())
            run_uncalled_suite()
            (RUN.is_whole || RUN.has_taken_units) && (check_commitments(SUITE.scopes[Main]); check_first_imports())
            run_new_exit_hooks()
        catch exception
            RUN.is_whole = false
            CONTROL.cancelled || count_ending(exception)
        end
        CONTROL.cancelled || check_foresight()
    end
end

"Whether the script itself, not a file that it includes, is running."
is_in_script() = !isempty(RUN.executing) && all(code -> code.statement.file == script_path(), RUN.executing)

function as_included_unit(body, file::String)
    is_in_script() && all(is_plain, open_testsets()) && RUN.units[end].unit.kind in (:script, :testset) || return body()
    is_uncaught = all(passes_errors_on, RUN.executing)
    return run_unit(Unit(unique_id(relative(file)), :include, relative(file), 1, String[])) do
        try
            body()
        catch exception
            is_own = is_uncaught && !is_muted() && !CONTROL.cancelled && !stops_the_suite(innermost_cause(exception))
            is_own && count_ending(exception)
            rethrow()
        end
    end
end

"Runs a piece, as a unit if it is one of the script's outermost testsets, and not at all if muted."
function as_own_unit(body, piece::Piece, file::String)
    unless_muted() = is_muted() && only_tests(piece) ? (RUN.muted_pieces += !is_item_definition(piece.ex); nothing) : body()
    is_outermost =
        file == script_path() && is_testset(piece.ex) && RUN.units[end].unit.kind === :script && isempty(open_testsets())
    is_outermost || return unless_muted()
    id = unique_id("test/runtests.jl::$(testset_name(piece.whole))")
    return run_unit(unless_muted, Unit(id, :testset, "test/runtests.jl", piece.line, String[]))
end

"Whether a muted unit can do without the piece: it is tests, and leads to no other unit."
function only_tests(piece::Piece)
    is_test(piece.ex) && isdisjoint(piece.symbols, RUNNER_WORDS) || return false
    leads_on = !isdisjoint(piece.symbols, UNIT_WORDS) || is_macro(piece.ex, "@safetestset")
    return !leads_on || RUN.units[end].unit.kind === :include
end

function testset_name(testset::Expr)
    index = findfirst(arg -> arg isa String || isexpr(arg, :string), testset.args)
    index === nothing && return "test set"
    name = testset.args[index]
    shown(part) = part isa String ? part : "\$$(something(last_name(part), "(…)"))"
    return bounded(name isa String ? name : join(map(shown, name.args)))
end

"Stands in for `target.run()`, which is a unit if `target` is a test module."
function call_run(target)
    run() = latest(latest(getproperty, target, :run))
    path = target isa Module && is_serving() ? test_module_path(target) : nothing
    path === nothing && return run()
    RUN.has_run_suite = true
    is_uncaught = isempty(open_testsets()) && !any(code -> code.piece.catches, RUN.executing)
    return run_unit(Unit(unique_id(String(nameof(target))), :module, relative(path), 1, String[])) do
        is_muted() && return nothing
        try
            run()
        catch exception
            is_uncaught && !CONTROL.cancelled || rethrow()
            count_ending(exception)
            RUN.counted_exception = nothing
        end
    end
end

function test_module_path(mod::Module)
    name = String(nameof(mod))
    path = joinpath(SETUP.root, "test", name, name * ".jl")
    return haskey(PACKAGES.files, path) || is_test_code(path) ? path : nothing
end

"Runs a suite that the script only declares, or that has no script."
function run_uncalled_suite()
    SETUP.files_suite && return run_test_files()
    (RUN.has_run_suite || RUN.has_tested) && return
    is_own(Main, :TEST_MODULES) && foreach(call_run, latest(collect, Any, value_of(Main, :TEST_MODULES)))
    RUN.has_run_suite || RUN.muted_pieces > 0 || run_uncalled_items()
end

"Names through which code can lead to other units."
const UNIT_WORDS = (:include, :run)

"Returns `ex` with each call of a suite's runner routed through the worker."
function with_runners(ex, file::String)
    file == script_path() && ex isa Expr && !(is_test(ex) && !is_testset(ex)) || return ex
    is_run = isexpr(ex, :call, 1) && isexpr(ex.args[1], :., 2) && last_name(ex.args[1]) === :run
    return is_run ? callback(call_run, ex.args[1].args[1]) : map_args(arg -> with_runners(arg, file), ex)
end
