//! `revloop new` and `revloop init`.

use revloop::platform::symlink;
use revloop::scaffold::{Outcome, create, wire};
use serde_json::{Value, json};

use crate::support::tree::Tree;

const TASKS: &str = r#"{
	// Mine, with tabs.
	"version": "2.0.0",
	"tasks": [
		{ "label": "docs", "command": "make" }, /* last */
	],
}"#;

fn json_in(tree: &Tree, path: &str) -> Value {
    let text = tree.read(path);
    let root = jsonc_parser::cst::CstRootNode::parse(
        text.trim_start_matches('\u{feff}'),
        &Default::default(),
    );
    root.unwrap().to_serde_value().unwrap()
}

/// Whether `new` is `old` with nothing but insertions.
fn only_grew(old: &str, new: &str) -> bool {
    let mut rest = new.chars();
    old.chars().all(|wanted| rest.any(|it| it == wanted))
}

#[test]
fn wiring_loses_nothing_and_is_done_once() {
    let settings =
        json!({"model": "x", "hooks": {"Stop": [{"hooks": [{"command": "revloop notify"}]}]}});
    let tree = Tree::new(&[
        ("AGENTS.md", "\u{feff}# Rules\r\n\r\nBe brief."),
        ("CLAUDE.md", "# Claude\n"),
        (".gitignore", "*.cov"),
        ("runtests.sh", "make test\n"),
        (".claude/settings.json", &settings.to_string()),
        (
            ".mcp.json",
            "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"other\": { \"command\": \"x\" }\r\n  }\r\n}\r\n",
        ),
        (".vscode/tasks.json", TASKS),
    ]);
    let before = tree.contents();
    wire(&tree.root).unwrap();

    for (path, old) in &before {
        assert!(only_grew(old, &tree.read(path)), "{path}");
    }
    for path in ["AGENTS.md", ".mcp.json"] {
        assert!(
            !tree.read(path).replace("\r\n", "").contains('\n'),
            "{path}"
        );
    }
    assert!(
        tree.read("AGENTS.md")
            .contains("Be brief.\r\n\r\n<!-- revloop -->\r\n")
    );
    assert_eq!(tree.read("CLAUDE.md"), "# Claude\n\n@AGENTS.md\n");
    assert_eq!(tree.read(".gitignore"), "*.cov\n/test/output.log\n");
    assert_eq!(tree.read("runtests.sh"), "make test\n");
    let merged: Value = serde_json::from_str(&tree.read(".claude/settings.json")).unwrap();
    for hook in [
        &merged["hooks"]["Stop"][1],
        &merged["hooks"]["PostToolUse"][0],
    ] {
        assert_eq!(hook["hooks"][0]["command"], "revloop check --hook claude");
    }
    assert_eq!(
        json_in(&tree, ".mcp.json")["mcpServers"]["revloop"]["args"],
        json!(["mcp"])
    );
    let task = &json_in(&tree, ".vscode/tasks.json")["tasks"][1];
    let markers = &task["problemMatcher"]["background"];
    assert_eq!(
        markers["beginsPattern"],
        format!("^{}", revloop::report::BEGIN_MARKER)
    );
    assert_eq!(
        markers["endsPattern"],
        format!("^{}", revloop::report::END_MARKER)
    );
    let pattern = &task["problemMatcher"]["pattern"];
    let regex = regex::Regex::new(pattern["regexp"].as_str().unwrap()).unwrap();
    let found = regex.captures("test/a b.jl:12:1: f(1:2:3: 4)").unwrap();
    assert_eq!(
        found.get(3),
        None,
        "with no column, the whole line is marked"
    );
    let part = |name| &found[pattern[name].as_u64().unwrap() as usize];
    assert_eq!(
        ["file", "line", "message"].map(part),
        ["test/a b.jl", "12", "f(1:2:3: 4)"]
    );

    // The user's own changes to our entries stay, too.
    tree.write(
        ".mcp.json",
        r#"{"mcpServers": {"revloop": {"command": "./serve"}}}"#,
    );
    let wired = tree.contents();
    let changes = wire(&tree.root).unwrap();
    assert_eq!(tree.contents(), wired);
    assert!(
        changes
            .iter()
            .all(|it| matches!(it.outcome, Outcome::Unchanged | Outcome::Kept))
    );
}

#[test]
fn a_file_that_cannot_be_merged_stops_all_writing() {
    for (text, cause) in [
        ("{\"tasks\": [", "line 1"),
        ("[]", "JSON object"),
        ("{\"tasks\": 1}", "`tasks`"),
    ] {
        let tree = Tree::new(&[(".vscode/tasks.json", text)]);
        let message = format!("{:#}", wire(&tree.root).unwrap_err());
        assert!(
            message.contains(".vscode/tasks.json") && message.contains(cause),
            "{message}"
        );
        assert_eq!(tree.contents().len(), 1);
        assert_eq!(tree.read(".vscode/tasks.json"), text);
    }
}

#[test]
fn linked_instructions_stay_one_file() {
    let tree = Tree::new(&[("CLAUDE.md", "# Rules\n")]);
    symlink("CLAUDE.md".into(), &tree.path("AGENTS.md")).unwrap();
    wire(&tree.root).unwrap();
    assert!(tree.path("AGENTS.md").is_symlink());
    let text = tree.read("CLAUDE.md");
    assert!(text.contains("revloop check") && !text.contains("@AGENTS.md"));
}

#[test]
fn a_new_package_needs_a_good_name_and_an_empty_place() {
    let tree = Tree::new(&[("Taken/notes.txt", "mine")]);
    for (name, cause) in [
        ("Taken", "not empty"),
        ("my-pkg", "cannot name"),
        ("2D", "cannot name"),
        ("end", "cannot name"),
        ("Test.jl", "cannot name"),
    ] {
        assert!(
            create(&tree.path(name))
                .unwrap_err()
                .to_string()
                .contains(cause),
            "{name}"
        );
    }
    assert_eq!(tree.contents().len(), 1);
}
