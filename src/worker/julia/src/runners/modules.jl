# Each independent unit has a module of its own. It is kept from run to run, and with it all that
# was compiled there; suite/ makes it look new.

"Runs for which a worker keeps the code of a unit that it is not given."
const LONGEST_REST = 100

mutable struct KeptModule
    const mod::Module
    "Stands for all about the module that cannot be undone."
    const signature::UInt
    "It is a setup, whose names other modules see."
    const is_shared::Bool
    "The last run that began its code, and the last that came to the end of it."
    begun::Int
    completed::Int
    is_dropped::Bool
end

Base.@kwdef struct KeptModules
    by_key::Dict{String,KeptModule} = Dict()
    by_module::IdDict{Module,KeptModule} = IdDict()
end

global KEPT::KeptModules = KeptModules()

"A module that looks new: the one that `key` had in an earlier run if that can serve, or else a new one."
function keep_module(
    key::String, signature::UInt; parent::Module = Main, name::Union{Symbol,Nothing} = nothing, is_shared::Bool = false,
)
    kept = get(KEPT.by_key, key, nothing)
    is_usable = kept !== nothing && kept.signature == signature && kept.begun != RUN.number && !kept.is_dropped &&
                parentmodule(kept.mod) === parent && is_bound(parent, nameof(kept.mod))
    if !is_usable
        kept === nothing || (kept.is_dropped = true)
        mod = Core.eval(parent, Expr(:module, true, something(name, gensym(:unit)), Expr(:block)))::Module
        kept = KEPT.by_key[key] = KEPT.by_module[mod] = KeptModule(mod, signature, is_shared, 0, 0, false)
    end
    kept.begun = RUN.number
    open_scope!(kept.mod)
    name === nothing || (SUITE.scopes[parent].names[name] = RUN.number)
    return kept::KeptModule
end

"Runs all of a kept module's code, which is `fill(mod)`."
function fill_module(fill, kept::KeptModule)
    result = fill(kept.mod)
    check_commitments(SUITE.scopes[kept.mod])
    kept.completed = RUN.number
    return result
end

"Runs `block` in the module that is kept for `key`."
run_apart(key::String, block::Block) = fill_module(mod -> run_block(mod, block), keep_module(key, declarations_shape([block])))

"The innermost kept module that `mod` is, or is in; or `nothing`."
kept_around(mod::Module) = get(() -> parentmodule(mod) === mod ? nothing : kept_around(parentmodule(mod)), KEPT.by_module, mod)

"Whether code of `mod` that this run did not reach is of no more use."
function has_shown_all_code(mod::Module)
    kept = kept_around(mod)
    kept === nothing && return RUN.is_whole
    return kept.completed == RUN.number || kept.is_dropped || kept.begun < RUN.number - LONGEST_REST
end

"Whether code of `mod` can refer to the globals of `home`. One unit's cannot to another's."
function can_name(mod::Module, home::Module)
    user, owner = kept_around(mod), kept_around(home)
    return user === nothing || owner === nothing || user === owner || owner.is_shared
end

"""
Evaluates the imports that a runner puts before a unit's code. Each is looked up once per run, so a
package that fails to load is not loaded again for every unit.
"""
function import_defaults(mod::Module, block::Block)
    scope = SUITE.scopes[mod]
    for form in block.forms
        what = declaration_text(form.ex)
        outcome = get(RUN.default_imports, what, missing)
        outcome === missing || outcome === nothing || throw(outcome)
        outcome === nothing && haskey(scope.commitments, what) && (commit!(scope, what); continue)
        try
            replay_declaration(mod, form.ex, LineNumberNode(form.line, block.file))
            RUN.default_imports[what] = nothing
        catch exception
            RUN.default_imports[what] = exception
            rethrow()
        end
    end
end

using_block(packages::Vector{Symbol}) = Block(script_path(), Form[Form(Expr(:using, Expr(:., name)), 1) for name in packages])

"Does what `using` does, for a module that no package path leads to."
function use_module(mod::Module, used::Module, name::Symbol = nameof(used))
    scope, what = SUITE.scopes[mod], "using $name (for the runner)"
    is_bound(mod, name) || counting_worlds(() -> declare_constant(mod, name, used))
    scope.names[name] = RUN.number
    commit!(scope, what) || return
    counting_worlds(() -> Core.eval(mod, Expr(:using, Expr(:., :., name))))
    note_exports!(scope, what, used)
end
