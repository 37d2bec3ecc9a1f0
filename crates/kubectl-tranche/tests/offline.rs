//! What `kubectl-tranche` does without a cluster. This also has cargo build the program for the cluster tests.

use std::process::Command;

fn plugin(arguments: &[&str]) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_kubectl-tranche")).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn each_shell_gets_completions_for_the_programs_own_name() {
    for shell in ["bash", "zsh", "fish"] {
        let (code, script) = plugin(&["completion", shell]);
        assert!(code == Some(0) && script.contains("kubectl-tranche") && script.contains("abandon"), "{script}");
    }
}

#[test]
fn a_kubeconfig_that_is_missing_is_named() {
    let (code, message) = plugin(&["watch", "job", "--kubeconfig", "no-such-file"]);
    assert!(code == Some(2) && message.contains("no-such-file"), "{message}");
}
