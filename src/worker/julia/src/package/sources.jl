# What is known about the packages that were loaded from source.

abstract type AbstractEntry <: Owner end

mutable struct SourceFile
    const path::String
    const mod::Module
    "The statement that included it."
    const parent::Union{AbstractEntry,Nothing}
    text::String
    entries::Vector{AbstractEntry}
end

"One top-level statement of a package, or the first or last line of a module."
mutable struct Entry <: AbstractEntry
    const file::SourceFile
    const ex::Any
    const shape::UInt
    const statement::Statement
    const methods::Vector{Method}
    const docstrings::Vector{Tuple{Module,DocEntry}}
    "Of its methods' bodies."
    const bodies::Mentions
    index::Int
    "One of its methods ran while a package was loading, so its results may be anywhere."
    ran_at_load::Bool
    "Why evaluating it again would not give what a fresh load gives."
    obstacle::Union{String,Nothing}
end

function Entry(file::SourceFile, mod::Module, form::Form)
    statement = Statement(mod, file.path, lines!(Int[form.line], form.ex))
    return Entry(file, form.ex, shape(form.ex), statement, Method[], [], Mentions(), 0, false, nothing)
end

"A package that is being loaded."
mutable struct Load
    const id::PkgId
    const from_source::Bool
    "State that had changed before it began."
    const earlier::IdDict{Cell,Any}
    "It is loaded as Julia loads a package that cannot be precompiled."
    plain::Bool
    const open_entries::Vector{Entry}
    const entries::Vector{Entry}
    "Called when its code has been evaluated, before any `__init__`."
    conclude::Any
end

"The moment at which a package would have come from its image."
struct Image
    world::UInt
    "Packages that were loaded by then, though the tests had not yet asked for them."
    ahead::Set{PkgId}
end

Base.@kwdef mutable struct Packages
    "A file that is included twice is here twice."
    const files::Dict{String,Vector{SourceFile}} = Dict()
    "All files that loads took in, be it in a way that cannot be patched."
    const dependencies::Set{String} = Set()
    const roots::Vector{String} = []
    const modules::Base.IdSet{Module} = Base.IdSet{Module}()
    "Types and constants that took the name of an earlier definition, so that it means two things."
    const rebound::Set{Symbol} = Set()
    "Signatures that several method definitions of one package have."
    const contested::Vector{Any} = []
    const entry_of::IdDict{Method,Entry} = IdDict()
    "By name, the entries that declare a global, and those that give a function methods."
    const declarers::Dict{Symbol,Vector{Entry}} = Dict()
    const definers::Dict{Symbol,Vector{Entry}} = Dict()
    const mentioned::Set{Symbol} = Set()
    const imports::Vector{Entry} = []
    const generators::Vector{Entry} = []
    const traits::Vector{Entry} = []
    "By function, what the methods mention that belong to no entry, since a function's own `eval` made them."
    const unowned::Dict{Symbol,Mentions} = Dict()
    "Those of these functions that are generators."
    const unowned_generators::Set{Symbol} = Set()
    const workloads::Vector{Entry} = []
    const loading::Vector{Load} = []
    "The worlds that loads took up."
    const worlds::Vector{UnitRange{UInt}} = []
    "Of the packages that Julia would precompile."
    const images::Dict{PkgId,Image} = Dict()
    "Methods that a generator can see here, and could not in a fresh process."
    const foreseen::Base.IdSet{Method} = Base.IdSet{Method}()
    "The tasks, timers and processes that loads started."
    const background::Vector{Any} = []
    "For each method that a patch is adding, those whose calls it may take over."
    const shadowed::IdDict{Method,Vector{Method}} = IdDict()
    "What the next patch has to evaluate again."
    const outdated::Base.IdSet{Entry} = Base.IdSet{Entry}()
    has_extension::Bool = false
    has_own_task::Bool = false
    patching::Bool = false
end

global PACKAGES::Packages = Packages()

all_entries() = Entry[entry for files in values(PACKAGES.files) for file in files for entry in file.entries]
place(entry::Entry) = place(entry.statement)
package_of(mod::Module) = PkgId(Base.moduleroot(mod))
is_module_boundary(entry::Entry) = isexpr(entry.ex, :module)

"The form that stands for a module's first line, and for its last."
boundary(form::Form) = Form(Expr(:module, form.ex.args[1], form.ex.args[2]), form.line)

function_name(method::Method) = source_name(callee_of(method.sig))

"Whether code can call the method by name. Closures and keyword bodies get new names each time."
is_named(method::Method) = !is_generated_name(function_name(method))

function index_lists(entry::Entry)
    (; statement) = entry
    declared = isexpr(entry.ex, :module) ? Symbol[module_name(entry.ex)] : union(statement.declares, statement.assigns)
    lists = Vector{Entry}[get!(Vector{Entry}, PACKAGES.declarers, name) for name in declared]
    for name in unique!(Symbol[function_name(method) for method in entry.methods])
        push!(lists, get!(Vector{Entry}, PACKAGES.definers, name))
    end
    contains_form(is_import, entry.ex) && push!(lists, PACKAGES.imports)
    any(is_generated, entry.methods) && push!(lists, PACKAGES.generators)
    any(is_trait, entry.methods) && push!(lists, PACKAGES.traits)
    return lists
end

register!(entry::Entry) = foreach(list -> push!(list, entry), index_lists(entry))
unregister!(entry::Entry) = foreach(list -> filter!(other -> other !== entry, list), index_lists(entry))

"Where the entry stands in the order of loading: its index in each file on the way to it."
function load_position(entry::Entry)
    parent = entry.file.parent
    return push!(parent === nothing ? Int[] : load_position(parent::Entry), entry.index)
end

function precedes(a::Entry, b::Entry)
    same_package = Base.moduleroot(a.statement.mod) === Base.moduleroot(b.statement.mod)
    return !same_package || load_position(a) < load_position(b)
end

"Whether any method of the loaded packages has mentioned `name`."
package_mentions(name::Symbol) = name in PACKAGES.mentioned
