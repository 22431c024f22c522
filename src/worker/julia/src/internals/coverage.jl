# What line coverage needs to know of methods.

"Adds the lines of `file` on which the method has code."
function add_code_lines!(lines::BitSet, method::Method, file::String)
    add!(name::Symbol, line::Integer) = line > 0 && String(name) == file && push!(lines, line)
    isdefined(method, :source) && method.source !== nothing || return
    code = Base.uncompressed_ir(method)::Core.CodeInfo
    add!(method.file, method.line)
    @static if isdefined(Core, :DebugInfo)
        for index in eachindex(code.code), node in Base.IRShow.buildLineInfoNode(code.debuginfo, method, index)
            add!(node.file, node.line)
        end
    else
        for location in code.codelocs
            while location > 0
                node = code.linetable[location]::Core.LineInfoNode
                add!(node.file, node.line)
                location = node.inlined_at
            end
        end
    end
    return
end

"Whether the compiler calls it or its generator. Counting a line is an effect, so it folds no other."
runs_while_compiling(method::Method) = is_generated(method) || Core.Compiler.decode_effects_override(method.purity).effect_free

"Julia 1.12 counts nothing for a function whose body is one literal, so this gives each a call to make."
function countable(ex)
    ex isa Expr && !(ex.head in (:quote, :inert)) || return ex
    is_function(ex) && isexpr(ex.args[end], :block) || return map_args(countable, ex)
    is_literal(form) = isexpr(form, :return, 1) ? is_literal(form.args[1]) : !(form isa Expr) || form.head === :meta
    body = ex.args[end]::Expr
    all(is_literal, body.args) && !isempty(body.args) && !(body.args[end] isa LineNumberNode) || return map_args(countable, ex)
    call = Expr(:call, GlobalRef(Core, :typeof), 0)
    return Expr(ex.head, ex.args[1], Expr(:block, body.args[1:end-1]..., call, body.args[end]))
end
