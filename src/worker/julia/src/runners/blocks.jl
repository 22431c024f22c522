# The code of independent units, and what its text tells before it runs.

"Top-level code that was cut out of a file, or that a runner was handed."
mutable struct Block
    const file::String
    const forms::Vector{Form}
    "Made when it first runs."
    pieces::Union{Vector{Piece},Nothing}
end
Block(file::String, forms::Vector{Form}) = Block(file, forms, nothing)

"The block that does what `eval` of `ex` does."
evaluating(ex, file::String, line::Int) = Block(file, forms_in(Expr(:toplevel, ex), line))

function run_block(mod::Module, block::Block)
    block.pieces === nothing && (block.pieces = pieces_of(block.forms))
    return as_if_including(() -> run_pieces(mod, block.file, block.pieces::Vector{Piece}), block.file)
end

"What some code, and the files that it includes by a literal path, say."
Base.@kwdef struct Survey
    "Imports and exports, which a module cannot take back."
    declarations::Vector{Expr} = []
    files::Vector{String} = []
    "Names that it may look for in `Main`."
    from_main::Set{Symbol} = Set()
end

function survey(blocks::Vector{Block}, visit = identity)
    found = Survey()
    for block in blocks
        block.file in found.files || push!(found.files, block.file)
        foreach(form -> survey!(found, form.ex, block.file, visit), block.forms)
    end
    return found
end

function survey!(found::Survey, ex, file::String, visit)
    ex isa Expr || return visit(ex)
    (:Main in ex.args || (is_import(ex) && contains_form(leads_outward, ex))) && symbols!(found.from_main, ex)
    ex.head in (:using, :import, :export, :public) && return push!(found.declarations, ex)
    path = isexpr(ex, :call, 2) && ex.args[1] === :include ? literal_path(ex.args[2], file) : nothing
    if path !== nothing && (included = normpath(dirname(file), path)) ∉ found.files && is_readable_file(included)
        push!(found.files, included)
        foreach(piece -> survey!(found, piece.whole, included, visit), pieces_in(read(included, String), included))
    end
    return foreach(arg -> survey!(found, arg, file, visit), ex.args)
end

leads_outward(path) = isexpr(path, :.) && (path.args[1] === :Main || count(part -> part === :., path.args) > 1)

function literal_path(ex, file::String)
    ex isa String && return ex
    is_macro(ex, "@__DIR__") && return dirname(file)
    isexpr(ex, :call) && ex.args[1] === :joinpath && length(ex.args) > 1 || return nothing
    parts = Any[literal_path(arg, file) for arg in ex.args[2:end]]
    return nothing in parts ? nothing : joinpath(Vector{String}(parts))
end

is_readable_file(path::String) = '\0' ∉ path && holds_for_path(isfile, path)

"Asks about a path that may be out of reach."
function holds_for_path(test, path::String)
    try
        return test(path)::Bool
    catch exception
        exception isa Base.IOError || rethrow()
        return false
    end
end

"Differs whenever the code's imports or exports do."
declarations_shape(blocks::Vector{Block}) = foldl((seed, ex) -> shape(ex, seed), survey(blocks).declarations; init = UInt(0))

function imported_packages!(names::Set{String}, blocks::Vector{Block})
    for ex in survey(blocks).declarations, item in (is_import(ex) ? ex.args : ())
        path = item
        while path isa Expr && !isempty(path.args)
            path = path.args[1]
        end
        path isa Symbol && push!(names, String(path))
    end
    return names
end

"Whether the code was edited for this run, or names a function that was."
function is_reached_by_edit(blocks::Vector{Block})
    isempty(RUN.changed) && return false
    names_edit = Ref(false)
    (; files) = survey(blocks, leaf -> names_edit[] |= last_name(leaf) in RUN.edited)
    return names_edit[] || !isdisjoint(files, RUN.changed)
end

"The files below `directory`, in order, but for those in linked directories or in ones that `enters` refuses."
files_below(enters, directory::String) =
    in_phase(() -> add_files_below!(String[], enters, directory), "searching")::Vector{String}

function add_files_below!(found::Vector{String}, enters, directory::String)
    for (name, is_directory) in directory_entries(directory)
        path = joinpath(directory, name)
        if is_directory === nothing ? holds_for_path(isdir ∘ lstat, path) : is_directory
            enters(path)::Bool && add_files_below!(found, enters, path)
        else
            push!(found, path)
        end
    end
    return found
end
