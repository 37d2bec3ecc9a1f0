//! A job with an inbox, and the sender of its files.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::{Fixture, Outcome, Process, SftpServer, files_in};

/// Its job loads the CSV files of `in/` into the table `t`, two rows to a commit, and has the folders `done/` and
/// `rejected/`. The table takes only positive ids.
pub struct Inbox {
    /// The folder and the database.
    pub fixture: Fixture,
    /// The server that the files are on, unless they are in the fixture's folder.
    pub server: Option<SftpServer>,
    /// The job's spec, which a test may change.
    pub spec: Value,
    has_local_archive: bool,
}

impl Inbox {
    /// In the fixture's folder.
    pub fn on_disk() -> Self {
        Self::new(Fixture::new(), None)
    }

    /// In the home of this server's account.
    pub fn on_sftp(server: SftpServer) -> Self {
        Self::new(Fixture::new(), Some(server))
    }

    /// With this database, and on this server if there is one.
    pub fn new(fixture: Fixture, server: Option<SftpServer>) -> Self {
        let root = if server.is_some() { "sftp://bank/~/" } else { "" };
        fixture.sql("create table t (id int check (id > 0), instance text)");
        let [path, done, rejected] = ["in/*.csv", "done/", "rejected/"].map(|path| format!("{root}{path}"));
        let spec = json!({
            "parameters": [{"name": "file"}],
            "connections": Vec::from_iter(server.iter().map(|server| server.connection("bank"))),
            "inbox": {
                "path": path, "parameter": "file", "done": done, "rejected": rejected, "unchangedFor": "0s", "every": "50ms",
            },
            "steps": [{
                "name": "load", "chunkSize": 2,
                "reader": {"file": {"path": "$(params.file)", "delimited": {}}},
                "writers": [{"postgres": {"table": "t", "columns": {"id": "item.id", "instance": "instance.id"}}}],
            }],
        });
        let inbox = Self { fixture, server, spec, has_local_archive: false };
        fs::create_dir(inbox.path("in")).unwrap();
        inbox
    }

    /// Has `done/` and `rejected/` in the fixture's folder, wherever the files arrive.
    pub fn with_local_archive(self) -> Self {
        Self { has_local_archive: true, ..self.with("done", "done/").with("rejected", "rejected/") }
    }

    /// Sets a field of the inbox, or with null removes it.
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.spec["inbox"][field] = value.into();
        self
    }

    /// Where this machine has a file such as `in/a.csv`.
    pub fn path(&self, name: &str) -> PathBuf {
        match &self.server {
            Some(server) if name.starts_with("in") || !self.has_local_archive => server.path(name),
            _ => self.fixture.path(name),
        }
    }

    /// The text of a file with these ids.
    pub fn csv(ids: &[i32]) -> String {
        ids.iter().fold("id\n".to_owned(), |text, id| format!("{text}{id}\n"))
    }

    /// Puts a file with these ids in `in/`, in one step, in place of any other of its name.
    pub fn send(&self, name: impl AsRef<Path>, ids: &[i32]) {
        fs::write(self.path("in/.upload"), Self::csv(ids)).unwrap();
        fs::rename(self.path("in/.upload"), self.path("in").join(name)).unwrap();
    }

    /// The sorted names in and below a folder, hidden ones too.
    pub fn files(&self, folder: &str) -> Vec<String> {
        if self.path(folder).exists() { files_in(&self.path(folder)) } else { Vec::new() }
    }

    /// The text of a file.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The ids in the table, sorted.
    pub fn ids(&self) -> Vec<i32> {
        self.fixture.sql("select id from t order by id").iter().map(|id| id.parse().unwrap()).collect()
    }

    /// Each execution, oldest first, as `FILE RUN/ATTEMPT PHASE REASON`, without the file's folder.
    pub fn executions(&self) -> Vec<String> {
        self.fixture.sql(
            "select concat_ws(' ', regexp_replace(parameters ->> 'file', '.*/', ''), run || '/' || attempt, phase,
                nullif(reason, phase))
            from tranche_repository.execution_history order by create_time",
        )
    }

    /// `tranche run` with more arguments, under the spec as it is now.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.fixture.job(&self.spec.to_string());
        let mut command = self.fixture.command(&["run", "-o", "json"]);
        command.arg(self.fixture.path("job.yaml")).args(arguments);
        command.args(self.server.iter().flat_map(|server| ["--secrets".to_owned(), server.secrets()]));
        command
    }

    /// Does the files that are ready.
    pub fn run(&self) -> Outcome {
        self.start("").wait()
    }

    /// Starts that with failpoints.
    pub fn start(&self, failpoints: &str) -> Process {
        Process::start(self.command(&[]).env("FAILPOINTS", failpoints))
    }

    /// Restarts the instance of one file of `in/`, as a person would.
    pub fn restart(&self, name: &str) -> Outcome {
        Process::start(&mut self.command(&["-p", &self.parameter(name)])).wait()
    }

    /// Abandons it.
    pub fn abandon(&self, name: &str) -> Outcome {
        self.fixture.tranche(&["abandon", "job.yaml", "-p", &self.parameter(name)])
    }

    fn parameter(&self, name: &str) -> String {
        format!("file={}in/{name}", if self.server.is_some() { "sftp://bank/~/" } else { "" })
    }
}
