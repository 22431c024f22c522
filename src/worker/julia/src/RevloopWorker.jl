"""
The Julia half of revloop: it loads a package, patches it when that equals a fresh load, and runs
its suite again and again. `ARCHITECTURE.md` explains the parts.
"""
module RevloopWorker

using Random: Random
using Test: Test

# One compiled copy of each method serves every suite, so none is compiled after start-up.
@nospecialize
Base.Experimental.@optlevel 1
Base.Experimental.@max_methods 1

include("internals/runtime.jl")
include("internals/bindings.jl")
include("internals/methods.jl")
include("internals/compiler.jl")
include("internals/memory.jl")
include("internals/lowered.jl")
include("internals/loading.jl")
include("internals/test_stdlib.jl")
include("internals/coverage.jl")
include("internals/image.jl")

include("control/json.jl")
include("control/channel.jl")
include("control/phases.jl")

include("syntax/forms.jl")
include("syntax/shape.jl")
include("syntax/parse.jl")
include("syntax/expand.jl")

include("code/statement.jl")
include("code/instrument.jl")

include("state/snapshot.jl")
include("state/libraries.jl")
include("state/process.jl")

include("package/sources.jl")
include("package/evaluate.jl")
include("package/load.jl")
include("package/load_time.jl")
include("package/workloads.jl")
include("package/diff.jl")
include("package/overwrites.jl")
include("package/generators.jl")
include("package/foresight.jl")
include("package/lazy_fields.jl")
include("package/patch.jl")
include("package/recompile.jl")

include("suite/pieces.jl")
include("suite/checkpoints.jl")
include("suite/scopes.jl")
include("suite/definitions.jl")
include("suite/imports.jl")
include("suite/meters.jl")
include("suite/replay.jl")
include("suite/leftovers.jl")

include("results/lines.jl")
include("results/values.jl")
include("results/failure.jl")
include("results/tally.jl")
include("results/units.jl")
include("results/observe.jl")

include("runners/script.jl")
include("runners/blocks.jl")
include("runners/modules.jl")
include("runners/batch.jl")
include("runners/stand_ins.jl")
include("runners/isolation.jl")
include("runners/files.jl")
include("runners/items/definitions.jl")
include("runners/items/units.jl")
include("runners/items/test_item_runner.jl")
include("runners/items/retest_items.jl")

include("coverage/counts.jl")
include("coverage/report.jl")

include("session.jl")
include("standby.jl")
include("serve.jl")

include("internals/hooks.jl")  # last, since `include` itself goes through them
include("precompile.jl")

end
