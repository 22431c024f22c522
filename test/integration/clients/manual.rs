//! Completions, man pages and help.

use super::service::{Service, finish};

#[test]
fn completions_and_man_pages_know_the_commands() {
    let service = Service::new();
    let script = service.run(&["completions", "bash"]).exits(0).stdout;
    let complete = "COMP_WORDS=(revloop check --fre); COMP_CWORD=2; _revloop revloop --fre check";
    let program = format!("{script}\n{complete}; echo \"${{COMPREPLY[@]}}\"");
    service.tree.write("complete.sh", &program);
    let bash = service
        .in_package("bash")
        .arg("complete.sh")
        .spawn()
        .unwrap();
    assert_eq!(finish(bash).exits(0).stdout, "--fresh\n");

    service.run(&["man"]).exits(0).says(".TH revloop 1");
    service.run(&["man", "man1"]).exits(0);
    assert!(
        service
            .tree
            .read("man1/revloop-check.1")
            .contains("timeout")
    );
    service
        .run(&["-C", ".", "check"])
        .exits(2)
        .says("put `check` before");
    service.run(&["--help"]).exits(0).says("Examples:");
}
