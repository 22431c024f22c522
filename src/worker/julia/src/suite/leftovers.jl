# Undoing what a run leaves behind. Whatever cannot be undone spends the worker.

"Notes why this worker must not run again."
spend(reason::String) = WORKER.spent === nothing && (WORKER.spent = reason)

function undo_run!()
    check_background_work()
    check_unseen_methods()
    check_libraries()
    for definition in unique(values(SUITE.definitions))
        definition.volatile && retract!(definition)
    end
    foreach(((mod, docstring),) -> remove_docstring(mod, docstring), splice!(SUITE.docstrings, eachindex(SUITE.docstrings)))
    foreach(clear_variables!, values(SUITE.scopes))
    forget_unused_code!()
    # A finalizer must not act on the restored state.
    is_mentioned(:finalizer) && GC.gc()
    restore_state!()
    storage = task_local_storage()
    foreach(key -> delete!(storage, key), collect(keys(storage)))
end

function restore_state!()
    unset_lazy_fields!()
    unrestored = restore!(BASELINE)
    unrestored === nothing || spend("the tests changed $unrestored in a way that cannot be undone")
    constant = remove_new_globals!(BASELINE)
    constant === nothing || spend("the tests defined $constant")
    index = findfirst(origin -> origin.mod in PACKAGES.modules, BASELINE.opaque)
    index === nothing || spend("$(BASELINE.opaque[index]) holds a pointer, a stream or a task, whose state cannot be restored")
end

function check_background_work()
    isempty(work_besides(PACKAGES.background)) && return
    foreach(_ -> yield(), 1:10)
    GC.gc()  # frees tasks that wait for something that nobody holds
    isempty(work_besides(PACKAGES.background)) || spend("the tests left a task, a timer or a process running")
end

"Methods can also come from an `eval` inside a package, or from an `include` that rewrites its code."
function check_unseen_methods()
    current_world() - RUN.world == SUITE.world_steps && return
    for method in methods_since(RUN.world)
        haskey(SUITE.definitions, method) && continue
        any(worlds -> world_of(method) in worlds, PACKAGES.worlds) && continue
        is_named(method) && !any(is_throwaway, required_types(method.sig)) || continue
        method_with(method.sig) === method || continue
        method.module in keys(SUITE.scopes) && method.name in (:eval, :include) && continue
        if can_take_back(method)
            remove_method(method)
            reopen_ambiguities(method)
        else
            origin = place(String(method.file), method.line)
            spend("the tests defined a method of $(function_name(method)) through `eval` ($origin)")
        end
    end
end

"Whether a package only gave one of its own functions one more method, as a switch that it turns on."
function can_take_back(method::Method)
    known = get(BASELINE.names, method.module, nothing)
    known !== nothing && home_of(callee_of(method.sig)) === method.module || return false
    all(name -> name in known || is_doc_table(name), own_names(method.module)) || return false
    # With no type variable, it is of no interest to the checks that see deleted methods.
    return method.sig isa DataType && method_with(method.sig, world_of(method) - 1) === nothing
end

"Whether the type is one that no later run can name."
function is_throwaway(type::Core.TypeName)
    home = home_of(type)
    is_lasting = haskey(SUITE.scopes, home) || haskey(BASELINE.names, home) || Base.moduleroot(home) in (Core, Base)
    return !is_lasting || is_generated_name(source_name(type))
end

function clear_variables!(scope::Scope)
    scope.run == RUN.number || return
    for name in own_names(scope.mod)
        (haskey(scope.names, name) || name in (nameof(scope.mod), :eval, :include) || is_doc_table(name)) && continue
        scope.mod === Main && name in WORKER.main_names && continue
        if !is_constant(scope.mod, name)
            unassign(scope.mod, name)
            push!(scope.former, name)
            push!(scope.variables, name)
        elseif !is_generated_name(name)
            spend("the tests defined $name through `eval`")
        end
    end
end

function forget_unused_code!()
    # One run's grace keeps an edit that is undone at once cheap.
    is_unused(code::TestCode) = code.run < RUN.number - 1 && has_shown_all_code(code.statement.mod)
    unused = Base.IdSet{Statement}(Statement[code.statement for code in values(SUITE.code) if is_unused(code)])
    isempty(unused) && return
    filter!(((_, code),) -> !is_unused(code), SUITE.code)
    for definition in unique(values(SUITE.definitions))
        definition.site.statement in unused && is_pending(definition) && retract!(definition)
    end
end
