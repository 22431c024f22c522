# What test code has defined, in this run and in earlier ones.

"A module that belongs to the tests. Each `Int` is the last run that made the thing."
Base.@kwdef mutable struct Scope
    const mod::Module
    "Its constants, types, functions and modules."
    const names::Dict{Symbol,Int} = Dict()
    "Imports, exports and typed variables, which cannot be undone; with their place."
    const commitments::Dict{String,Tuple{Int,String}} = Dict()
    "For each imported name, the commitments that bring it."
    const imported::Dict{Symbol,Vector{String}} = Dict()
    "The modules whose exports it sees, and the names to which two of them give different meanings."
    const exporters::Vector{Module} = Module[Base]
    const clashes::Set{Symbol} = Set()
    "Names that were taken away, and that Julia would not look for elsewhere any more."
    const former::Set{Symbol} = Set()
    "Those of them that were variables."
    const variables::Set{Symbol} = Set()
    "Its modules whose names were taken away, for when their `module` is reached after all."
    const shelved::Dict{Symbol,Module} = Dict()
    "Names that this run's code may have used so far."
    const touched::Set{Symbol} = Set()
    "The `Definition`s that its code has made."
    const definitions::Base.IdSet{Any} = Base.IdSet{Any}()
    run::Int = 0
end

"A method that test code defined, or a struct's default constructors."
mutable struct Definition
    const site::Site
    const signature::Any
    "Stands for the values of the local variables that its body holds."
    const captures::UInt
    "Defines it again. It is given the signature, as a closure that held a type would be compiled for each."
    const define::Function
    "The tests' own types and functions that every call of it involves."
    const owners::Vector{GlobalRef}
    "It could be seen without being named, or it differs from run to run."
    volatile::Bool
    methods::Vector{Method}
    run::Int
end

"What the first import of a package loaded, and in which circumstances."
mutable struct FirstImport
    const packages::Vector{PkgId}
    const environment::Vector{String}
    const late::Bool
    run::Int
end

Base.@kwdef mutable struct Suite
    const files::Dict{String,Tuple{String,Vector{Piece}}} = Dict()
    const code::Dict{Tuple{Module,String,UInt,Int},TestCode} = Dict()
    const scopes::IdDict{Module,Scope} = IdDict()
    const definitions::IdDict{Method,Definition} = IdDict()
    const by_owner::Dict{Symbol,Vector{Definition}} = Dict()
    const docstrings::Vector{Tuple{Module,DocEntry}} = []
    const first_imports::Dict{String,FirstImport} = Dict()
    "How often the worker itself has moved the world on in this run."
    world_steps::UInt = 0
    "Test code has asked Julia for line numbers."
    looks_at_lines::Bool = false
end

global SUITE::Suite = Suite()

is_test_code(path::String) = haskey(SUITE.files, path) || holds_test_items(path)
is_pending(scope::Scope, name::Symbol) = get(scope.names, name, RUN.number) != RUN.number
is_pending(definition::Definition) = definition.run != RUN.number

"Whether the package, or this run's test code so far, may have used `name`."
is_mentioned(name::Symbol) =
    package_mentions(name) || any(scope -> scope.run == RUN.number && name in scope.touched, values(SUITE.scopes))

function open_scope!(mod::Module)
    scope = get!(() -> Scope(; mod), SUITE.scopes, mod)
    scope.run == RUN.number || empty!(scope.touched)
    scope.run = RUN.number
    return scope
end

"Where the code that is running stands."
here() = isempty(RUN.executing) ? "test/runtests.jl" : place(RUN.executing[end].statement)
