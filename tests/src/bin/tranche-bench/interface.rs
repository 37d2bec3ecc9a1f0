//! The ways in which a user starts a job.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use clap::ValueEnum;
use serde_json::{Value, json};
use tranche_tests::{
    Fixture, Postgres,
    cluster::{Space, python_image},
    tranche_binary,
};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Through {
    /// `tranche run`.
    Cli,
    /// The runner that examples/custom-runner builds on the library.
    Library,
    /// `kubectl apply` and `kubectl wait`. It needs a cluster.
    Kubectl,
}

pub enum Interface {
    Cli,
    Library,
    Kubectl { space: Space, python_image: &'static str },
}

impl Interface {
    /// Also gives a fixture that its jobs can reach, with a server of default settings.
    pub fn start(through: Through) -> (Self, Fixture) {
        let local = || Fixture::on(Postgres::start_with(&[]));
        match through {
            Through::Cli => (Self::Cli, local()),
            Through::Library => (Self::Library, local()),
            Through::Kubectl => Self::start_on_cluster(),
        }
    }

    /// Pods write to the same server as the peers do, through a socket in their volume.
    fn start_on_cluster() -> (Self, Fixture) {
        let space = Space::new();
        let postgres = Postgres::start_with(&[&format!("unix_socket_directories={}", space.folder().display())]);
        let url = format!("--from-literal=url=postgres://postgres@localhost:{}/postgres?host=/data", postgres.port());
        space.kubectl(&["create", "secret", "generic", "target", &url]).exits(0);
        let fixture = Fixture::within(space.folder(), postgres);
        fs::set_permissions(fixture.path(""), fs::Permissions::from_mode(0o777)).unwrap();
        (Self::Kubectl { space, python_image: python_image() }, fixture)
    }

    /// The command that runs a new instance of a job with these steps, to its end.
    pub fn job(&self, fixture: &Fixture, steps: &[Value]) -> Command {
        let (name, mut spec) = (format!("job-{}", fastrand::u64(..)), json!({"steps": steps}));
        let Self::Kubectl { space, python_image } = self else {
            fixture.named_job(&name, &spec.to_string());
            let program = if matches!(self, Self::Cli) { "tranche" } else { "tranche-runner" };
            return fixture.command_of(&tranche_binary().with_file_name(program), &["run", "job.yaml"]);
        };
        root_paths(&mut spec, &Path::new("/data").join(fixture.path("").file_name().unwrap()));
        spec["connections"] = json!([{"name": "target", "secretKeyRef": {"name": "target", "key": "url"}}]);
        if spec.to_string().contains("python3") {
            spec["pod"]["image"] = json!(python_image);
        }
        fixture.write("job.json", space.job(&name, spec).to_string());
        let mut shell = Command::new("sh");
        let script = r#"kubectl -n "$0" apply -f job.json &&
            kubectl -n "$0" wait -f job.json --for=condition=Complete --timeout=5m"#;
        shell.args(["-c", script, &space.name]).current_dir(fixture.path(""));
        shell
    }

    /// Whether the command's own memory is that of the runner.
    pub fn is_local(&self) -> bool {
        !matches!(self, Self::Kubectl { .. })
    }
}

fn root_paths(value: &mut Value, root: &Path) {
    match value {
        Value::Array(entries) => entries.iter_mut().for_each(|entry| root_paths(entry, root)),
        Value::Object(fields) => {
            if let Some(Value::String(path)) = fields.get_mut("path") {
                *path = root.join(&path).display().to_string();
            }
            fields.values_mut().for_each(|field| root_paths(field, root));
        }
        _ => {}
    }
}
