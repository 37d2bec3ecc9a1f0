//! A folder and a database in which a test uses the `tranche` command as a user would.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::Postgres;

/// The `tranche` binary of the same build as this program, or the one that `TRANCHE_BINARY` names.
pub fn tranche_binary() -> PathBuf {
    if let Some(binary) = env::var_os("TRANCHE_BINARY") {
        return binary.into();
    }
    let program = env::current_exe().unwrap();
    let mut candidates = program.ancestors().skip(1).take(2).map(|folder| folder.join("tranche"));
    candidates.find(|binary| binary.is_file()).expect("the workspace is built")
}

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A public sample file. Tests that use one are `#[ignore]`d, and are run when `TRANCHE_SAMPLES` is set.
pub fn sample(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("TRANCHE_SAMPLES").expect("TRANCHE_SAMPLES names the samples' folder")).join(name)
}

/// The sorted names of all files in and below a folder, hidden ones too.
pub fn files_in(folder: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.file_type().unwrap().is_dir() {
            true => names.extend(files_in(&entry.path()).iter().map(|below| format!("{name}/{below}"))),
            false => names.push(name),
        }
    }
    names.sort();
    names
}

/// A scratch folder, and a server that is both the repository and the default target.
pub struct Fixture {
    /// The server.
    pub postgres: Postgres,
    folder: TempDir,
}

impl Default for Fixture {
    fn default() -> Self {
        Self::new()
    }
}

impl Fixture {
    /// An empty folder and an empty database.
    pub fn new() -> Self {
        Self::on(Postgres::start())
    }

    /// An empty folder, with this server.
    pub fn on(postgres: Postgres) -> Self {
        Self::within(&env::temp_dir(), postgres)
    }

    /// An empty folder in another, with this server.
    pub fn within(parent: &Path, postgres: Postgres) -> Self {
        Self { postgres, folder: tempfile::Builder::new().prefix("tranche-test-").tempdir_in(parent).unwrap() }
    }

    /// The path of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file in the folder.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Reads a file in the folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a script, and returns each row's values with `|` between them.
    #[track_caller]
    pub fn sql(&self, script: &str) -> Vec<String> {
        self.postgres.sql(script)
    }

    /// Writes `job.yaml`: a job named `job` with this YAML, at any indentation, as its spec.
    pub fn job(&self, spec: &str) {
        self.named_job("job", spec);
    }

    /// As [`Self::job`], under another name, and so as another instance.
    pub fn named_job(&self, name: &str, spec: &str) {
        let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
        self.write(
            "job.yaml",
            format!("apiVersion: tranche.dev/v1alpha1\nkind: BatchJob\nmetadata: {{name: {name}}}\nspec:\n{spec}"),
        );
    }

    /// `tranche` with these arguments, in the folder and on the repository.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(&tranche_binary(), arguments)
    }

    /// As [`Self::command`], for a runner with parts of its own.
    pub fn command_of(&self, runner: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(runner);
        command.args(arguments).current_dir(self.folder.path()).env("TRANCHE_REPOSITORY", self.postgres.url());
        command
    }

    /// Runs `tranche` to its end.
    pub fn tranche(&self, arguments: &[&str]) -> Outcome {
        Process::start(&mut self.command(arguments)).wait()
    }

    /// `tranche run job.yaml -o json` with more arguments. The folder `secrets` is passed too, if there is one.
    pub fn run_command(&self, arguments: &[&str]) -> Command {
        let has_secrets = self.path("secrets").is_dir() && !arguments.contains(&"--secrets");
        let secrets: &[&str] = if has_secrets { &["--secrets", "secrets"] } else { &[] };
        self.command(&[&["run", "job.yaml", "-o", "json"], secrets, arguments].concat())
    }

    /// Runs the job.
    pub fn run(&self) -> Outcome {
        self.run_with(&[])
    }

    /// Runs the job with more arguments.
    pub fn run_with(&self, arguments: &[&str]) -> Outcome {
        Process::start(&mut self.run_command(arguments)).wait()
    }

    /// Starts the job with failpoints, such as `after-commit=2*off->return(kill)`, or with none.
    pub fn start(&self, failpoints: &str) -> Process {
        Process::start(self.run_command(&[]).env("FAILPOINTS", failpoints))
    }

    /// Runs the job and kills it as its `commits`th commit returns.
    #[track_caller]
    pub fn run_and_kill_after(&self, commits: usize) {
        let outcome = self.start(&format!("after-commit={}*off->return(kill)", commits - 1)).wait();
        assert_eq!(outcome.code, None, "the job ended before it was killed: {outcome:#?}");
    }

    /// What `tranche skips -o json` prints for the job.
    #[track_caller]
    pub fn skips(&self) -> Vec<Value> {
        serde_json::from_str(&self.tranche(&["skips", "job.yaml", "-o", "json"]).exits(0).stdout).unwrap()
    }

    /// Each committed skip as `LINE PHASE CLASS`.
    #[track_caller]
    pub fn skipped(&self) -> Vec<String> {
        let brief = |skip: &Value| format!("{} {} {}", skip["line"], skip["phase"], skip["class"]).replace('"', "");
        self.skips().iter().filter(|skip| skip["committed"] == true).map(brief).collect()
    }
}

/// A process that is killed if the test drops it.
pub struct Process(Option<Child>);

impl Process {
    /// Starts a command, and keeps what it prints.
    pub fn start(command: &mut Command) -> Self {
        Self::start_logging(command, Stdio::piped())
    }

    /// As [`Self::start`], with its standard error going to `log`.
    pub fn start_logging(command: &mut Command, log: impl Into<Stdio>) -> Self {
        Self(Some(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn().unwrap()))
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    /// Waits for the next line that it prints, or for its end.
    pub fn next_line(&mut self) -> String {
        let (stdout, mut line) = (self.0.as_mut().unwrap().stdout.as_mut().unwrap(), String::new());
        // A larger buffer would swallow what follows.
        BufReader::with_capacity(1, stdout).read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
    }

    /// Whether it is stopped, as by SIGSTOP.
    pub fn is_frozen(&self) -> bool {
        self.state() == Some('T')
    }

    /// Whether it has ended.
    pub fn has_ended(&self) -> bool {
        self.state() == Some('Z')
    }

    /// The most bytes of memory that it has held. The program's own pages are left out, since a debug build has many more.
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let kilobytes = |name: &str| {
            let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
        };
        (kilobytes("VmHWM:") - kilobytes("RssFile:")) << 10
    }

    fn state(&self) -> Option<char> {
        fs::read_to_string(format!("/proc/{}/stat", self.id())).ok()?.rsplit_once(") ")?.1.chars().next()
    }

    /// Waits for its end.
    pub fn wait(mut self) -> Outcome {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// Its exit code, or `None` if a signal killed it.
    pub code: Option<i32>,
    /// What it printed.
    pub stdout: String,
    /// What it logged.
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    /// What it printed, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:#?}"))
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "exit {:?}, not {code}:\n{}\n{}", self.code, self.stdout, self.stderr);
        self
    }

    /// Asserts that the job completed with these totals, `READ/WRITTEN/FILTERED/SKIPPED`.
    #[track_caller]
    pub fn completed(self, counters: &str) -> Self {
        self.exits(0).counts(counters)
    }

    /// Asserts that the job failed for this reason.
    #[track_caller]
    pub fn failed(self, reason: &str) -> Self {
        assert!(self.json()["reason"] == reason, "the reason is not {reason}:\n{}\n{}", self.stdout, self.stderr);
        self.exits(1)
    }

    /// Asserts the job's totals, `READ/WRITTEN/FILTERED/SKIPPED`.
    #[track_caller]
    pub fn counts(self, counters: &str) -> Self {
        let json = self.json();
        let found = ["read", "written", "filtered", "skipped"].map(|counter| json[counter].to_string()).join("/");
        assert_eq!(found, counters, "{}", self.stdout);
        self
    }

    /// Asserts that it printed or logged this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }
}
