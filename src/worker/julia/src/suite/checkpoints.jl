# Finding out which names each stretch of a piece refers to. Definitions stay from one run to the
# next, so just before code could see one too early, it has to go (definitions.jl).

"The names that the statements from here to the next checkpoint refer to."
struct Checkpoint
    "They may be called or made."
    used::Set{Symbol}
    "They only have to exist, as a type in a signature has to."
    needed::Set{Symbol}
    "They get a method."
    extended::Set{Symbol}
end
Checkpoint() = Checkpoint(Set{Symbol}(), Set{Symbol}(), Set{Symbol}())

"A piece, lowered."
mutable struct TestCode <: Owner
    const statement::Statement
    const entry::Checkpoint
    piece::Piece
    holes::Vector{TestCode}
    grows_a_closure::Bool
    has_loops::Bool
    "Whether the statement that it was cut from has definitions, so that Julia would not infer it."
    whole_has_definitions::Bool
    turns::Int
    "When it last began to run."
    began::Float64
    const typed_globals::Vector{Symbol}
    "Variables that its macros bind, and names that they use, unseen in its text."
    const macro_binds::Set{Symbol}
    const macro_uses::Set{Symbol}
    run::Int
end

mutable struct Marker
    const owner::TestCode
    const all::Vector{Checkpoint}
    "`nothing` after a statement that may have defined something."
    open::Union{Checkpoint,Nothing}
    const local_functions::Vector{Symbol}
    last_local_function::Union{Symbol,Nothing}
    "A local function gains a method after other code has run."
    grows_a_closure::Bool
end
Marker(owner::TestCode, first::Checkpoint) = Marker(owner, [first], first, Symbol[], nothing, false)

"Returns `ex` with its checkpoints and its holes turned into calls."
function mark!(marker::Marker, ex, scoped::Bool)
    is_container(ex) || return mark_leaf!(marker, ex, scoped)
    first = marker.open::Checkpoint
    splices_names(ex) || symbols!(first.used, header_of(ex))
    return map_blocks(ex) do block
        marked = mark_block!(marker, block, scoped || opens_scope(ex))
        marker.open === first || (marker.open = nothing)  # this block may not run
        marked
    end
end

"Whether `ex` is a loop that only puts literal names into `@eval`, whose code is looked at when it runs."
function splices_names(ex)
    isexpr(ex, :for) && isexpr(ex.args[1], :(=)) || return false
    is_data(value) = value isa Expr ? value.head in (:tuple, :vect) && all(is_data, value.args) : !(value isa Symbol)
    computes(form) = isexpr(form, :$) && !(form.args[1] isa Symbol)
    splices(form) = is_macro(form, "@eval") && length(form.args) == 3 && !contains_form(computes, form)
    body = filter(form -> !(form isa LineNumberNode), ex.args[2].args)
    return is_data(ex.args[1].args[2]) && all(form -> splices(form) || splices_names(form), body)
end

function mark_block!(marker::Marker, block::Expr, scoped::Bool)
    marked = Expr(:block)
    for ex in block.args
        if marker.open === nothing && !(ex isa LineNumberNode)
            marker.open = Checkpoint()
            push!(marker.all, marker.open)
            moves_world = callback(reach_moves_world, marker.owner, marker.open)
            push!(marked.args, Expr(:if, moves_world, Expr(:block, world_barrier(), nothing)))
        end
        push!(marked.args, ex isa LineNumberNode ? ex : mark!(marker, ex, scoped))
    end
    return marked
end

function mark_leaf!(marker::Marker, ex, scoped::Bool)
    checkpoint = marker.open::Checkpoint
    definition = definition_in(ex)
    name = definition === nothing ? nothing : defined_name(definition)
    is_local = scoped && is_method_definition(definition) && name isa Symbol && !isexpr(ex, :global)
    note_local_function!(marker, is_local ? name : nothing)
    if ex isa Hole
        marker.open = nothing
        result = gensym(:result)
        return Expr(:let, Expr(:(=), result, callback(run_hole, marker.owner, ex.index)), Expr(:block, world_barrier(), result))
    elseif definition !== nothing && !is_local
        header = is_type_definition(definition) ? skeleton(definition) : definition.args[1]
        union!(checkpoint.needed, delete!(symbols(header), name))
        name isa Symbol && !is_type_definition(definition) && push!(checkpoint.extended, name)
    elseif is_macro(ex, "@eval") || is_macro(ex, "@enum")
        contains_form(form -> (isexpr(form, :$) && symbols!(checkpoint.used, form); false), ex)
        symbols!(checkpoint.needed, Expr(:block, ex.args[3:end-1]...))
    else
        used_names!(checkpoint.used, is_constant_definition(ex) ? ex.args[1].args[2] : ex)
        may_define(ex) || return ex
    end
    marker.open = nothing
    return ex
end

"Adds the names in `ex`. An import uses none, and a package's name is there once `ex` has imported it."
function used_names!(used::Set{Symbol}, ex, packages::Vector{Any} = Any[])
    if is_import(ex)
        append!(packages, Any[item.args[end] for item in ex.args if isexpr(item, :., 1) || isexpr(item, :as)])
    elseif ex isa Expr
        foreach(arg -> used_names!(used, arg, packages), ex.args)
    elseif !any(name -> name === ex, packages)
        symbols!(used, ex)
    end
    return
end

"The method or type that `ex` defines, perhaps under macros and `global`."
function definition_in(ex)
    (is_method_definition(ex) || is_type_definition(ex)) && return ex
    is_wrapper = isexpr(ex, :global) || (isexpr(ex, :macrocall) && !is_test(ex) && !is_macro(ex, "@eval"))
    return is_wrapper ? definition_in(ex.args[end]) : nothing
end

may_define(ex) = (isexpr(ex, :macrocall) && !is_test(ex)) || contains_form(ex) do form
    form in (:include, :eval, Symbol("@eval")) || is_import(form) || isexpr(form, :const)
end

function note_local_function!(marker::Marker, name::Union{Symbol,Nothing})
    if name !== nothing && name !== marker.last_local_function
        marker.grows_a_closure |= name in marker.local_functions
        push!(marker.local_functions, name)
    end
    marker.last_local_function = name
end

"Keeps only what the lowered code really refers to, and adds what macros brought in."
function settle!(marker::Marker, statement::Statement, written::Set{Symbol})
    (; mentions, declares) = statement
    first = marker.all[1]
    for checkpoint in marker.all
        filter!(name -> name in mentions, checkpoint.used)
        filter!(name -> name in mentions, checkpoint.needed)
    end
    union!(statement.only_methods ? first.needed : first.used, setdiff(mentions.globals, written, declares))
    return
end
