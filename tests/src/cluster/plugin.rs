//! `kubectl tranche`, as a user has it: on PATH, with a kubeconfig whose context names the namespace.

use std::{
    env,
    fs::{self, File},
    os::unix::fs::symlink,
    process::Command,
};

use kube::core::Request;
use serde_json::Value;
use tempfile::TempDir;

use super::{SYSTEM, Space, client, eventually, kubectl, state};
use crate::{Outcome, Process, block_on, tranche_binary};

/// The plugin, in the hands of a service account that has one of the built-in roles in one namespace, and nothing else.
pub struct Plugin {
    home: TempDir,
}

impl Plugin {
    /// With the role `view` or `edit`.
    pub fn new(space: &Space, role: &str) -> Self {
        let (home, account) = (tempfile::tempdir().unwrap(), format!("{}:{role}", space.name));
        space.kubectl(&["create", "serviceaccount", role]).exits(0);
        space.kubectl(&["create", "rolebinding", role, "--clusterrole", role, "--serviceaccount", &account]).exits(0);
        let token = space.kubectl(&["create", "token", role]).exits(0).stdout;
        let mut config = kubectl(&["config", "view", "--flatten", "--minify", "-o", "json"], "").exits(0).json();
        config["users"][0]["user"] = serde_json::json!({"token": token.trim()});
        config["contexts"][0]["context"]["namespace"] = space.name.as_str().into();
        fs::write(home.path().join("kubeconfig"), config.to_string()).unwrap();
        for name in ["kubectl-tranche", "kubectl_complete-tranche"] {
            symlink(tranche_binary().with_file_name("kubectl-tranche"), home.path().join(name)).unwrap();
        }
        let plugin = Self { home };
        let may = || Process::start(&mut plugin.kubectl(&["auth", "can-i", "list", "jobinstances.tranche.dev"])).wait();
        eventually("the role to hold", may, |answer| answer.code == Some(0));
        plugin
    }

    /// kubectl, with these arguments.
    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = self.program("kubectl");
        command.args(arguments);
        command
    }

    /// A program that finds the plugin and the kubeconfig.
    pub fn program(&self, program: &str) -> Command {
        let path = format!("{}:{}", self.home.path().display(), env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.env("PATH", path).env("KUBECONFIG", self.home.path().join("kubeconfig"));
        command
    }

    /// Runs `kubectl tranche` with these words.
    pub fn run(&self, words: &str) -> Outcome {
        Process::start(self.kubectl(&["tranche"]).args(words.split(' '))).wait()
    }

    /// As [`Self::run`], with the cluster administrator's kubeconfig as a flag.
    pub fn run_as_administrator(&self, words: &str) -> Outcome {
        Process::start(
            self.kubectl(&["tranche", "--kubeconfig"]).arg(state().join("kubeconfig")).args(words.split(' ')),
        )
        .wait()
    }

    /// Starts a shell line, and calls `meanwhile` with a function that waits for it to print a text.
    pub fn during(&self, line: &str, meanwhile: impl FnOnce(&dyn Fn(&str))) -> Outcome {
        let output = self.home.path().join("output");
        File::create(&output).unwrap();
        let process =
            Process::start(self.program("sh").args(["-c", &format!("exec {line} >> \"$0\" 2>&1")]).arg(&output));
        let printed = || String::from_utf8_lossy(&fs::read(&output).unwrap()).into_owned();
        meanwhile(&|text| drop(eventually(text, printed, |printed| printed.contains(text))));
        let outcome = process.wait();
        Outcome { stdout: printed(), ..outcome }
    }
}

/// Asks the operator for records as the plugin does, with `ROLE:PASSWORD`. An error is its HTTP status.
pub fn ask_records(path: &str, login: &str) -> Result<Value, u16> {
    let mut request = Request::new("/").list(&Default::default()).unwrap();
    let service = format!("/api/v1/namespaces/{SYSTEM}/services/tranche-records:records/proxy");
    *request.uri_mut() = format!("{service}/{path}").parse().unwrap();
    request.headers_mut().insert("x-tranche-login", login.parse().unwrap());
    block_on(client().request(request)).map_err(|error| match error {
        kube::Error::Api(status) => status.code,
        error => panic!("{error}"),
    })
}
