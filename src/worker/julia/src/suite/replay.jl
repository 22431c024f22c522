# Running test code. Each piece is expanded and lowered once; later runs only execute it, so its
# closures and all that was compiled for them stay.

const MEASURING_WORDS = (:gc, :WeakRef, :WeakKeyDict, :finalizer, :gc_num, :gc_bytes, :time_ns)
"Loop turns after which compiling a statement is worth it, and after which even a restart is."
const HOT_TURNS = 50_000
const BURNING_TURNS = 1_000_000

function include_test_file(mod::Module, text::String, file::String)
    report_read(file, text)
    haskey(SUITE.scopes, mod) || return include_plainly(mod, text, file)
    pieces = pieces_in(text, file)
    isempty(pieces) || note_syntax_error([Form(pieces[end].whole, pieces[end].line)], file)
    return as_included_unit(() -> run_pieces(mod, file, pieces), file)
end

function pieces_in(text::String, file::String)
    cached = get(SUITE.files, file, nothing)
    if cached === nothing || cached[1] != text
        cached = SUITE.files[file] = (text, pieces_of(parse_file(text, file)))
    end
    return cached[2]
end

run_pieces(mod::Module, file::String, pieces::Vector{Piece}) = each_form(piece -> run_piece(mod, file, piece), pieces, file)

function run_piece(mod::Module, file::String, piece::Piece)
    check_cancelled()
    isexpr(piece.ex, :module) && return run_module(mod, file, piece)
    return as_own_unit(piece, file) do
        code = prepare(mod, file, piece)
        note_whole!(code, any_definitions(code))
        run_code(code)
    end
end

run_hole(code::TestCode, index::Int) =
    as_own_unit(() -> run_code(code.holes[index]), code.holes[index].piece, code.statement.file)

any_definitions(code::TestCode) = code.statement.has_definitions || any(any_definitions, code.holes)

function note_whole!(code::TestCode, has_definitions::Bool)
    code.whole_has_definitions = has_definitions
    foreach(hole -> note_whole!(hole, has_definitions), code.holes)
end

"The lowered code for `piece` and its children. Julia, too, expands all of a statement before it runs any."
function prepare(mod::Module, file::String, piece::Piece)
    scope = get(SUITE.scopes, mod, nothing)
    scope === nothing || foreach(name -> touch!(scope, name, true), piece.macros)
    key = (mod, file, piece.key...)
    code = get(SUITE.code, key, nothing)::Union{TestCode,Nothing}
    code === nothing || (code.statement.lines = piece.lines)
    if code === nothing || !is_current(code.statement) || (has_moved(code.statement) && looks_at_lines())
        is_new = code === nothing
        is_new || discard!(code)
        code = SUITE.code[key] = lower_piece(mod, file, piece)
        is_new && check_new_code(code.statement)
    end
    code.piece, code.run = piece, RUN.number
    scope === nothing || foreach(name -> touch!(scope, name, false), code.statement.expansion.names)
    code.holes = TestCode[prepare(mod, file, child) for child in piece.children]
    is_separable(code) && return code
    return prepare(mod, file, Piece(piece.whole, piece.line, Twins(shape(piece.whole) => piece.key[2] - 1); split = false))
end

"Whether the children lowered, and no macro shares a variable between them and their parent."
is_separable(code::TestCode) = all(code.holes) do hole
    isexpr(hole.statement.lowered, :thunk) && isdisjoint(code.macro_binds, hole.piece.symbols) &&
        !macros_use(hole, hole.piece.outer_locals) && !macros_use(hole, code.macro_binds)
end

macros_use(code::TestCode, names::Set{Symbol}) =
    !isdisjoint(names, code.macro_uses) || any(hole -> macros_use(hole, names), code.holes)

function lower_piece(mod::Module, file::String, piece::Piece)
    statement = Statement(mod, file, piece.lines)
    code = TestCode(statement, Checkpoint(), piece, [], false, false, false, 0, 0.0, [], Set(), Set(), RUN.number)
    statement.expansion.wrap = metered
    marker = Marker(code, code.entry)
    ex = with_runners(mark!(marker, piece.ex, false), file)
    lower!(statement, code, ex; adapt = expanded -> for_interpreter(code, with_stand_ins(expanded, piece)))
    settle!(marker, statement, symbols(piece.ex))
    code.grows_a_closure = marker.grows_a_closure
    for call in statement.expansion.calls
        written = symbols(Expr(:block, call.arguments...))
        union!(code.macro_binds, setdiff!(assigned_names!(Set{Symbol}(), call.result, false), written))
        symbols!(code.macro_uses, call.result)
    end
    return code
end

function discard!(code::TestCode)
    scope = get(SUITE.scopes, code.statement.mod, nothing)
    for definition::Definition in (scope === nothing ? unique(values(SUITE.definitions)) : collect(scope.definitions))
        definition.site.statement === code.statement && is_pending(definition) && retract!(definition)
    end
end

"Test code mostly runs once, so it is interpreted until its loops prove hot."
function for_interpreter(code::TestCode, expanded)
    function count_turns(ex)
        ex isa Expr && !is_function(ex) && !(ex.head in (:quote, :inert, :toplevel, :module, :meta)) || return ex
        counted = map_args(count_turns, ex)
        if ex.head in (:for, :while)
            code.has_loops = true
            counted.args[2] = Expr(:block, Expr(:call, turn), counted.args[2])
        end
        return counted
    end
    counted = count_turns(expanded)
    return code.has_loops || is_container(code.piece.ex) ? interpreted(counted) : counted
end

function turn()
    is_running() && is_serving() || return
    code = RUN.executing[end]::TestCode
    code.turns += 1
    code.turns % 1024 == 0 || return
    check_cancelled()
    # A restart repeats the run up to here, so the loop has to have cost more than that.
    if code.turns >= BURNING_TURNS && !code.whole_has_definitions && time() - code.began > 1 + code.began - RUN.started
        push!(HINTS.hot_files, code.statement.file)
        stale("a hot loop has to be compiled ($(place(code.statement)))")
    end
    return
end

"Whether to compile the code. If it may measure itself, that has to be exactly as Julia would."
function wants_compiler(code::TestCode)
    code.statement.must_compile && return true
    code.has_loops && !code.whole_has_definitions || return false
    is_hot = code.turns >= HOT_TURNS || code.statement.file in HINTS.hot_files
    return is_hot || any(word -> word in code.statement.mentions, MEASURING_WORDS)
end

function run_code(code::TestCode)
    (; statement) = code
    lowered = statement.lowered
    if isexpr(lowered, :thunk) && wants_compiler(code)
        lowered = compilable(lowered, turn, !code.whole_has_definitions)
    else
        code.turns, code.began = 0, time()
    end
    push!(RUN.executing, code)
    try
        reach(code, code.entry)
        scope = get(SUITE.scopes, statement.mod, nothing)
        scope === nothing || foreach(name -> commit!(scope, "global $name::…"), code.typed_globals)
        return execute(statement, code, lowered)
    catch exception
        exception isa TestsFailed && can_go_on() || rethrow()
        count_failure(exception)
    finally
        pop!(RUN.executing)
    end
end

"Whether a failure can end here, because no code around this could have caught it."
function can_go_on()
    isempty(open_testsets()) && !CONTROL.cancelled || return false
    return all(code -> passes_errors_on(code::TestCode), RUN.executing[1:end-1])
end

passes_errors_on(code::TestCode) =
    !code.piece.catches && (!isempty(code.holes) || :include in code.statement.mentions || :eval in code.statement.mentions)

"Stands in for `Test.finish`, so that one failing testset in a loop does not hide the next."
function finish_testset(::TestCode, finish, args...)
    try
        return latest(finish, args...)
    catch exception
        exception isa TestsFailed && is_serving() && can_go_on() || rethrow()
        count_failure(exception)
        return args[1]
    end
end

function substitute(code::TestCode, callee::GlobalRef, in_method::Bool)
    callee.name === :eval && return call_eval
    callee == GlobalRef(Test, :finish) && !in_method || return nothing
    return code.piece.catches ? nothing : finish_testset
end

on_typed_global(code::TestCode, ::Module, name::Symbol) = push!(code.typed_globals, name)

function on_eval(code::TestCode, mod::Module, ex)
    (; file, lines) = code.statement
    is_replayable = is_running() && isempty(PACKAGES.loading) && (haskey(SUITE.scopes, mod) || haskey(BASELINE.names, mod))
    is_replayable && ex isa Union{Expr,Symbol} || return Core.eval(mod, ex)
    is_toplevel_form(ex) && !isexpr(ex, (:toplevel, :module)) && return replay_declaration(mod, ex, source_of(code.statement))
    pieces = pieces_of(forms_in(Expr(:toplevel, ex), lines[1]))
    return foldl((_, piece) -> eval_piece(mod, file, piece), pieces; init = nothing)
end

"Unlike `include`, `eval` passes on what a module's body throws as it is."
function eval_piece(mod::Module, file::String, piece::Piece)
    try
        return run_piece(mod, file, piece)
    catch exception
        rethrow(exception isa LoadError && isexpr(piece.ex, :module) ? exception.error : exception)
    end
end

"Runs a `module` of the tests in the module that an earlier run made for it, if there is one."
function run_module(parent::Module, file::String, piece::Piece)
    outer, name = get(SUITE.scopes, parent, nothing), module_name(piece.ex)
    function fill(mod::Module)
        scope = open_scope!(mod)
        outer === nothing || (outer.names[name] = RUN.number)
        muted = RUN.muted_pieces
        run_pieces(mod, file, piece.children)
        RUN.muted_pieces == muted && (check_commitments(scope); hide_pending!(scope))
    end
    is_named = outer !== nothing && is_pending(outer, name)
    mod = is_named ? value_of(parent, name) : outer === nothing ? nothing : pop!(outer.shelved, name, nothing)
    if mod isa Module && haskey(SUITE.scopes, mod) && nameof(mod) === name && is_own(mod, :include) == piece.ex.args[1]
        is_named || counting_worlds(() -> declare_constant(parent, name, mod))
        fill(mod)
        is_own(mod, :__init__) && latest(value_of(mod, :__init__))
        return mod
    end
    is_named && hide!(outer, name)
    outer === nothing || delete!(outer.shelved, name)
    return create_module(fill, parent, piece.ex, LineNumberNode(piece.line, file))
end
