# Never edited: the least of TestItemRunner, for the oracle. revloop takes the place of `run_tests`.
module TestItemRunner
using Test

function run_tests(root)
    Base.require(Main, :Demo)  # see file_runner.jl
    paths = filter(endswith(".jl"), readdir(joinpath(root, "test"); join = true))
    forms = [form for path in paths for form in Meta.parseall(read(path, String); filename = path).args]
    any(form -> Meta.isexpr(form, (:error, :incomplete)), forms) && error("a file does not parse")
    calls(name) = [form.args[3:end] for form in forms if Meta.isexpr(form, :macrocall) && form.args[1] === Symbol(name)]
    snippets = Dict(calls("@testsnippet"))
    @testset "items" for (name, setup, body) in calls("@testitem")
        mod = Core.eval(Main, :(module $(gensym()) using Test, Demo end))
        for block in [[snippets[snippet] for snippet in setup.args[2].args]; body]
            Core.eval(mod, Expr(:toplevel, block.args...))
        end
    end
end
end

TestItemRunner.run_tests(dirname(@__DIR__))
