# From a file's text to its top-level forms.

"One top-level form, and the line on which it starts."
struct Form
    ex::Any
    line::Int
end

struct SyntaxError
    message::String
    file::String
    line::Int
    column::Int
end

"The forms of a file. One that does not parse ends with the form that makes `eval` throw."
parse_file(text::String, file::String) = forms_in(Meta.parseall(text; filename = file)::Expr, 1)

function forms_in(block::Expr, line::Int, forms::Vector{Form} = Form[])
    for ex in block.args
        if ex isa LineNumberNode
            line = ex.line
        elseif isexpr(ex, :toplevel)
            forms_in(ex, line, forms)
        elseif is_documented(ex) && isexpr(ex.args[4], :module)
            push!(forms, Form(with_docstring_inside(ex), line))
        else
            push!(forms, Form(ex, line))
        end
    end
    return forms
end

"Julia evaluates a module's docstring as the module's last statement."
function with_docstring_inside(documented::Expr)
    standard, name, body = (documented.args[4]::Expr).args
    docstring = Expr(:macrocall, documented.args[1:3]..., name)
    return Expr(:module, standard, name, Expr(:block, body.args..., documented.args[2], docstring))
end

module_name(ex::Expr) = ex.args[2]::Symbol
module_forms(form::Form) = forms_in(form.ex.args[3]::Expr, form.line)

"Creates the module that `ex` declares, with `fill(mod)` in place of its body."
function create_module(fill, parent::Module, ex::Expr, source::LineNumberNode)
    this = Expr(:macrocall, GlobalRef(Base, Symbol("@__MODULE__")), source)
    body = Expr(:block, source, Expr(:call, pinned, fill, this))
    return Core.eval(parent, Expr(:module, ex.args[1], ex.args[2], body))::Module
end

function first_syntax_error(forms::Vector{Form}, file::String)
    found = isempty(forms) ? nothing : syntax_error(forms[end].ex)
    return found === nothing ? nothing : SyntaxError(found.message, file, found.line, found.column)
end

"Evaluates forms as `include` does: an exception comes wrapped with its place."
function each_form(evaluate, forms::Vector, file::String)
    result = nothing
    for form in forms
        try
            result = evaluate(form)
        catch exception
            # Julia adds no wrapper for a module, so the one from its body stands for this one.
            (CONTROL.cancelled || (exception isa LoadError && isexpr(form.ex, :module))) && rethrow()
            rethrow(LoadError(file, form.line, exception))
        end
    end
    return result
end
