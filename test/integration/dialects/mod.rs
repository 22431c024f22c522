//! Test items, test files and coverage, against small stand-ins for the runners' packages.

mod coverage;
mod files;
mod retest_items;
mod test_items;

use revloop::event::{RunStatus, UnitKind};

use crate::support::case::replace_once;
use crate::support::log::Log;
use crate::support::tree::Tree;
use crate::support::watching::{Watching, demo};

/// The part of each runner that a suite touches. None of them runs a test.
const RUNNERS: [(&str, &str); 3] = [
    (
        "TestItemRunner",
        r#"export @run_package_tests, @testitem, @testmodule, @testsnippet
        macro testitem(args...) end
        macro testmodule(args...) end
        macro testsnippet(args...) end
        run_tests(path; keywords...) = error("the runner itself was called")
        macro run_package_tests(keywords...)
            :(run_tests($(dirname(dirname(String(__source__.file)))); $(map(esc, keywords)...)))
        end"#,
    ),
    (
        "ReTestItems",
        r#"export runtests, @testitem
        macro testitem(args...) end
        runtests(args...; keywords...) = error("the runner itself was called")"#,
    ),
    (
        "ParallelTestRunner",
        r#"export runtests, addworker, find_tests, parse_args, filter_tests!
        parse_args(args) = (; list = nothing, names = args)
        find_tests(dir) = Dict{String,Expr}(
            file[1:end-3] => :(include($(joinpath(dir, file))))
            for file in readdir(dir) if endswith(file, ".jl") && file != "runtests.jl")
        filter_tests!(suite, args) = isempty(args.names) || (filter!(in(args.names) ∘ first, suite); false)
        addworker(; keywords...) = error("a process was started")
        runtests(args...; keywords...) = error("the runner itself was called")"#,
    ),
];

/// A package whose script loads `runner` and then holds `tests`, from its third line on.
fn package_using(runner: &str, source: &str, tests: &str) -> Tree {
    let opening = format!(
        "push!(LOAD_PATH, joinpath(@__DIR__, \"..\", \"..\", \"runners\")); using {runner}"
    );
    let tree = demo(source, &format!("{opening}\n{tests}"));
    let (_, body) = RUNNERS.iter().find(|(name, _)| *name == runner).unwrap();
    let text = format!("module {runner}\n{body}\nend\n");
    tree.write(&format!("runners/{runner}.jl"), &text);
    tree
}

/// The ids of the independent units, sorted, without the package that an item's begins with.
fn ids(log: &Log) -> Vec<&str> {
    let mut ids: Vec<_> = (log.results().map(|result| &result.unit))
        .filter_map(|unit| match unit.kind {
            UnitKind::Item => Some(unit.id.split_once('/').unwrap().1),
            UnitKind::File => Some(unit.id.as_str()),
            _ => None,
        })
        .collect();
    ids.sort_unstable();
    ids
}

/// A loop, and edits to its package.
struct Editing<'a> {
    tree: &'a Tree,
    watching: Watching<'a>,
}

impl<'a> Editing<'a> {
    /// With the first verdict.
    fn start(tree: &'a Tree, jobs: &str) -> (Self, Log) {
        let mut watching = Watching::waiting(tree, &["--jobs", jobs]);
        let first = watching.verdict();
        (Self { tree, watching }, first)
    }

    fn replace(&mut self, file: &str, old: &str, new: &str) -> Log {
        replace_once(&self.tree.path("Demo").join(file), old, new);
        self.watching.verdict()
    }

    /// An edit that the workers must absorb.
    #[track_caller]
    fn warm(&mut self, file: &str, old: &str, new: &str, status: RunStatus) -> Log {
        let log = self.replace(file, old, new);
        assert!(log.assert(status).errors().is_empty(), "{log:#?}");
        log
    }

    /// A warm edit that fails the suite, and its undoing.
    #[track_caller]
    fn breaks(&mut self, file: &str, old: &str, new: &str) -> Log {
        let text = self.tree.read(&format!("Demo/{file}"));
        let log = self.warm(file, old, new, RunStatus::Failed);
        self.warm(file, &text.replace(old, new), &text, RunStatus::Success);
        log
    }
}
