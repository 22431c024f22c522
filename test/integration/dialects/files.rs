use revloop::event::RunStatus::{Failed, Success};

use super::{Editing, ids, package_using};
use crate::support::watching::{demo, run};

const SCRIPT: &str = r#"testsuite = find_tests(@__DIR__)
testsuite["inline"] = quote
    total = 0
    for i in 1:2; total += i; end
    @test total == 3
end
args = parse_args(ARGS)
filter_tests!(testsuite, args) && delete!(testsuite, "manual")
init_code = quote
    using Demo
    import Main: shared
    const BASE = 1
end
init_worker_code = :(shared() = 2)
test_worker(name, init_worker_code) =
    name == "special" ? addworker(; env = ["SPECIAL" => "yes"], exeflags = ["-O0"], init_worker_code) : nothing
runtests(Demo, args; testsuite, init_code, init_worker_code, test_worker)"#;

#[test]
fn a_parallel_suite_runs_with_its_own_selection_code_and_workers() {
    let tree = package_using("ParallelTestRunner", "export id\nid(x) = x", SCRIPT);
    tree.write("Demo/test/manual.jl", "@test false");
    tree.write(
        "Demo/test/plain.jl",
        "using Base: front
        @test id(BASE) + shared() == 3
        @test front((1, 2)) == (1,)
        @test rand() == rand(Xoshiro(1))
        @test !haskey(ENV, \"SPECIAL\")",
    );
    tree.write(
        "Demo/test/special.jl",
        "@test ENV[\"SPECIAL\"] == \"yes\" && Base.JLOptions().opt_level == 0 && shared() > 0",
    );
    let (_, chosen) = run(&tree, &["--", "manual"]);
    assert_eq!(ids(chosen.assert(Failed)), ["manual"]);

    let (mut editing, first) = Editing::start(&tree, "2");
    assert_eq!(ids(first.assert(Success)), ["inline", "plain", "special"]);
    assert_eq!(first.end().counts.passed, 6);
    assert_eq!(first.result("plain").unit.file, "test/plain.jl");
    editing.breaks("test/runtests.jl", "BASE = 1", "BASE = 2");
    editing.breaks("test/runtests.jl", "shared() = 2", "shared() = 3");
    editing.breaks("test/plain.jl", "using Base: front", "");
}

#[test]
fn the_runner_is_called_where_a_file_could_see_what_the_script_did() {
    let script = "helper() = 1\n# more\nruntests(Demo, ARGS)";
    let tree = package_using("ParallelTestRunner", "const FLAG = Ref(false)", script);
    tree.write("Demo/test/a.jl", "helper = 2\n@test helper == 2 # own");
    let (mut editing, first) = Editing::start(&tree, "1");
    first.assert(Success);
    for (file, old, new) in [
        ("test/a.jl", "# own", "* Main.helper()"),
        ("test/a.jl", "# own", "\nimport ..helper as outer"),
        ("test/runtests.jl", "# more", "Demo.FLAG[] = true"),
        ("test/runtests.jl", "# more", "Base.abs(::Nothing) = 0"),
        (
            "test/runtests.jl",
            "ARGS",
            "ARGS; init_worker_code = :(helper())",
        ),
    ] {
        let failed = editing.breaks(file, old, new);
        let message = &failed.result("test/runtests.jl").failures[0].message;
        assert_eq!(message.as_deref(), Some("the runner itself was called"));
    }
}

#[test]
fn each_file_of_a_files_suite_has_a_module_of_its_own() {
    let tree = demo("", "error(\"the script is not run\")");
    tree.write("Demo/revloop.toml", "suite = \"files\"");
    for name in ["a", "deep/b"] {
        let tests = "@test !@isdefined(Own)\nstruct Own end\n@testset begin @test true end";
        tree.write(&format!("Demo/test/{name}.jl"), tests);
    }
    let (mut editing, first) = Editing::start(&tree, "1");
    assert_eq!(ids(first.assert(Success)), ["a", "deep/b"]);
    assert_eq!(first.end().counts.passed, 4);
    let failed = editing.breaks("test/deep/b.jl", "true", "false");
    assert_eq!(failed.result("deep/b").failures[0].line, 3);
}
