# Evaluating a package's files, and noting what each statement defines.

function load_file(load::Load, mod::Module, text::String, path::String)
    parent = isempty(load.open_entries) ? nothing : load.open_entries[end]
    file = SourceFile(path, mod, parent, text, Entry[])
    push!(get!(Vector{SourceFile}, PACKAGES.files, path), file)
    report_read(path, text)
    return load_forms(load, file, mod, read_forms(text, path))
end

load_forms(load::Load, file::SourceFile, mod::Module, forms::Vector{Form}) = each_form(forms, file.path) do form
    isexpr(form.ex, :module) ? load_module(load, file, mod, form) : load_form(load, file, mod, form)
end

function append_entry!(load::Load, file::SourceFile, mod::Module, form::Form)
    entry = Entry(file, mod, form)
    push!(file.entries, entry)
    push!(load.entries, entry)
    entry.index = length(file.entries)
    return entry
end

function load_module(load::Load, file::SourceFile, parent::Module, form::Form)
    register!(append_entry!(load, file, parent, boundary(form)))
    # With the rules of precompilation in force at its end, a module would not be initialised.
    return as_precompiling(false) do
        create_module(parent, form.ex, LineNumberNode(form.line, file.path)) do mod
            push!(PACKAGES.modules, mod)
            load_forms(load, file, mod, module_forms(form))
            append_entry!(load, file, mod, boundary(form))
            is_package_root(mod) && load.conclude()
        end
    end
end

function load_form(load::Load, file::SourceFile, mod::Module, form::Form)
    entry = append_entry!(load, file, mod, form)
    push!(load.open_entries, entry)
    try
        lower!(entry.statement, entry, form.ex)
        if is_workload(entry) && isexpr(entry.statement.lowered, :thunk)
            load.plain || push!(PACKAGES.workloads, entry)
            return nothing
        end
        return as_precompiling(() -> evaluate!(entry), obeys_precompilation(load, entry))
    catch exception
        declines_precompilation(exception) || rethrow()
        # Anything but `__precompile__(false)` was stopped halfway.
        :__precompile__ in entry.statement.mentions || reload_plainly(load.id, place(entry))
        load.plain = true
        return nothing
    finally
        pop!(load.open_entries)
    end
end

"Definitions have no need of the rules, and they would turn coverage off."
obeys_precompilation(load::Load, entry::Entry) =
    !load.plain && !entry.statement.only_methods &&
    (!measures_coverage() || :eval in entry.statement.mentions || :__precompile__ in entry.statement.mentions)

function evaluate!(entry::Entry)
    result = execute(entry.statement, entry)
    entry.statement.lowered = nothing  # most of an entry's memory, and a patch lowers anew
    register!(entry)
    add_mentions!(PACKAGES.mentioned, entry.bodies)
    return result
end

function on_method(entry::Entry, site::Site, table, header::Core.SimpleVector, body)
    signature = header_signature(header)
    overwritten = table === nothing ? method_with(signature) : nothing
    shadowed = PACKAGES.patching ? methods_overlapping(signature) : nothing
    overwritten === nothing || note_overwrite(entry, overwritten)
    method = as_precompiling(() -> add_method(site.statement.mod, table, header, body), false)::Method
    shadowed === nothing || (PACKAGES.shadowed[method] = shadowed)
    body isa Core.CodeInfo || mention!(entry.bodies, body)  # it holds the variables that it captures
    merge_mentions!(entry.bodies, site.mentions)
    own_method!(entry, method)
    return
end

function own_method!(entry::Entry, method::Method)
    push!(entry.methods, method)
    PACKAGES.entry_of[method] = entry
end

function on_constructors(entry::Entry, ::Site, type, source)
    foreach(method -> own_method!(entry, method), default_constructors(type, source))
end

is_declared(mod::Module, name::Symbol) = any(entry -> entry.statement.mod === mod, get(PACKAGES.declarers, name, Entry[]))

function on_constant(entry::Entry, mod::Module, name::Symbol, value)
    if PACKAGES.patching && !is_rebindable(entry.ex) && !(is_own(mod, name) && value_of(mod, name) === value)
        stale("$(description(entry.ex)) changed ($(place(entry)))")
    end
    PACKAGES.patching || is_declared(mod, name) && push!(PACKAGES.rebound, name)
    return declare_constant(mod, name, value)
end

on_function(::Entry, mod::Module, name::Symbol) = declare_function(mod, name)
on_same_type(::Entry, ::Core.TypeName) = nothing
on_typed_global(::Entry, ::Module, ::Symbol) = nothing
on_docstring(entry::Entry, mod::Module, docstring::DocEntry) = push!(entry.docstrings, (mod, docstring))

"A method's body runs in the finished package, where it must stay exactly what was written."
substitute(::Entry, callee::GlobalRef, in_method::Bool) =
    in_method ? nothing : callee.name === :eval ? call_eval : callee.name === :precompile ? skip_precompile : nothing

"What a statement evaluates counts as part of it."
function on_eval(entry::Entry, mod::Module, ex)
    outer = entry.statement
    if isexpr(ex, :toplevel)
        return foldl((_, form) -> on_eval(entry, mod, form.ex), forms_in(ex, outer.lines[1]); init = nothing)
    elseif is_toplevel_form(ex) || !(ex isa Expr)
        isexpr(ex, :module) && (entry.obstacle = "it makes a module")
        return eval_at(mod, ex, source_of(outer))
    end
    inner = lower!(Statement(mod, outer.file, outer.lines), entry, ex)
    merge_mentions!(outer.mentions, inner.mentions)
    union!(outer.declares, inner.declares)
    union!(outer.assigns, inner.assigns)
    union!(outer.expansion.names, inner.expansion.names)
    outer.expansion.uses_lines |= inner.expansion.uses_lines
    return execute(inner, entry)
end
