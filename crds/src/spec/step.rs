//! Steps.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    After, Exec, ExitCodeRule, MoveStep, OnEmpty, Partition, PauseStep, Processor, Reader, Retry, Rule, Skip, WaitStep,
    Writer,
};
use crate::rules::{self, exactly_one, needs};

/// One step: a chunk step, which has a `reader`, or else `sql`, `command`, `wait`, `move` or `pause`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = exactly_one(&["reader", "sql", "command", "wait", "move", "pause"]),
    transform = needs(&["reader"], "writers"),
    transform = needs(&["writers", "processors", "chunkSize", "sessions", "skip", "atomic", "totals", "assert", "onEmpty", "partition"], "reader")
)]
pub struct Step {
    /// The step's name. It must stay the same once the step has committed.
    #[schemars(length(max = 63), regex(pattern = rules::NAME))]
    pub name: String,
    /// What it waits for; by default, the step above. `[]` starts it at once. A name waits for that step's success, and
    /// `{step: NAME, exit: PATTERN}` for an exit code, with `*` and `?`.
    #[schemars(length(max = 200))]
    pub after: Option<Vec<After>>,
    /// The step is omitted unless this expression is true.
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// Where the records come from.
    pub reader: Option<Reader>,
    /// What is done to each item, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub processors: Vec<Processor>,
    /// Where the items go. All PostgreSQL writers share one transaction, and so one connection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16))]
    pub writers: Vec<Writer>,
    /// Input records in each commit, fewer if they are very large. Without it, chunks start at 1,000 and grow to
    /// 50,000 while each takes under a second.
    #[schemars(range(min = 1, max = 10_000_000))]
    pub chunk_size: Option<u32>,
    /// The most connections that write at once. By default, a large load uses a second one if the server has room.
    /// More than one is used only where that cannot change the result.
    #[schemars(range(min = 1, max = 16))]
    pub sessions: Option<u32>,
    /// Which errors are tried again. By default, transient ones, three times in all.
    pub retry: Option<Retry>,
    /// Which bad records are set aside. By default, none: the first one fails the step.
    pub skip: Option<Skip>,
    /// True commits the whole step once, at its end. It is the default for a step with `assert`, unless it only
    /// replaces rows.
    pub atomic: Option<bool>,
    /// Sums, by name, of an expression over the items that reach the writers and are not skipped. `max(…)` and `min(…)`
    /// keep the greatest and the least value instead.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub totals: BTreeMap<String, String>,
    /// Rules on `totals.NAME` that must hold when the input ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub assert: Vec<Rule>,
    /// Splits the input among threads or pods. Order between partitions is not kept.
    pub partition: Option<Partition>,
    /// SQL that is committed exactly once.
    pub sql: Option<SqlStep>,
    /// A program and its arguments, run at least once. `$(…)` holds an expression. The last JSON object that it prints
    /// is the step's outputs.
    #[schemars(length(min = 1, max = 256))]
    pub command: Option<Vec<String>>,
    /// Waits for files that are late, or still being uploaded.
    pub wait: Option<WaitStep>,
    /// Moves files, such as input to an archive.
    #[serde(rename = "move")]
    pub move_files: Option<MoveStep>,
    /// Stops the job here until someone restarts it.
    pub pause: Option<PauseStep>,
    /// `Fail` fails a step that has read no record. Default Complete.
    pub on_empty: Option<OnEmpty>,
    /// The exit code of a success, for `after` to branch on: that of the first rule that holds, or else COMPLETED.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub exit_codes: Vec<ExitCodeRule>,
    /// True lets the job go on, and complete, although this step has failed.
    pub continue_on_failure: Option<bool>,
    /// True runs it again from its beginning whenever a person restarts the job.
    pub allow_start_if_complete: Option<bool>,
    /// How many times it may start in one instance, after a crash too. By default, any number.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub start_limit: Option<u32>,
    /// Whether the log shows what its programs print, which may quote records. By default, only outside a pod.
    pub log_output: Option<bool>,
}

/// A step that runs SQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SqlStep {
    /// The connection's name. It may be left out if the job has at most one.
    pub connection: Option<String>,
    /// One statement or several. It must not begin or end a transaction.
    #[schemars(length(min = 1))]
    pub query: String,
    /// An expression for each of the query's `$1`, `$2` and so on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub args: Vec<String>,
    /// False runs each statement by itself, for such as VACUUM. The step then runs at least once, not exactly once.
    pub transaction: Option<bool>,
    /// True only reads: it needs no right to write, leaves nothing in the database, and works on a standby.
    pub read_only: Option<bool>,
}

impl SqlStep {
    /// Whether it only reads, so that its checkpoint is kept elsewhere.
    pub fn is_read_only(&self) -> bool {
        self.read_only == Some(true)
    }
}

impl Step {
    /// Whether it waits for some exit codes of another step.
    pub fn branches_on(&self, other: &str) -> bool {
        self.after.iter().flatten().any(|entry| matches!(entry, After::Exit { step, exit: Some(_) } if step == other))
    }

    /// Whether it commits only once, at its end.
    pub fn is_atomic(&self) -> bool {
        self.atomic.unwrap_or(!self.assert.is_empty() && !self.only_replaces())
    }

    /// Whether one of its writers replaces rows.
    pub fn replaces(&self) -> bool {
        self.writers.iter().any(|writer| writer.replace().is_some())
    }

    /// Whether it replaces rows, and none of its writers has an effect before the step completes.
    pub fn only_replaces(&self) -> bool {
        self.replaces() && self.all_writers().all(|writer| writer.replace().is_some() || writer.file.is_some())
    }

    /// Whether it can start over for want of a volume: all that it writes are files at a URL.
    pub fn only_writes_urls(&self) -> bool {
        !self.writers.is_empty()
            && self.all_writers().all(|writer| writer.file.as_ref().is_some_and(|file| is_url(&file.path)))
    }

    /// Whether it has the output `files`.
    pub fn writes_files(&self) -> bool {
        self.writers.iter().any(|writer| writer.file.is_some())
    }

    /// Every writer, those of skips too.
    pub fn all_writers(&self) -> impl Iterator<Item = &Writer> {
        self.writers.iter().chain(self.skip.iter().flat_map(|skip| &skip.writers))
    }

    /// The programs among its reader, processors and writers.
    pub fn programs(&self) -> impl Iterator<Item = &Exec> {
        let reader = self.reader.iter().flat_map(|reader| &reader.exec);
        let processors = self.processors.iter().flat_map(|processor| &processor.exec);
        reader.chain(processors).chain(self.all_writers().flat_map(|writer| &writer.exec))
    }

    /// The `connection` of each part that writes to PostgreSQL in the step's transaction.
    pub fn target_connections(&self) -> impl Iterator<Item = Option<&str>> {
        let writers = self.all_writers().filter_map(|writer| writer.postgres.as_ref());
        let custom = self.all_writers().filter_map(|writer| writer.custom.as_ref()?.connection.as_deref()).map(Some);
        writers
            .map(|writer| writer.connection.as_deref())
            .chain(custom)
            .chain(self.sql.iter().filter(|sql| !sql.is_read_only()).map(|sql| sql.connection.as_deref()))
    }
}

/// Whether a path starts with a scheme, such as `s3://`.
pub fn is_url(path: &str) -> bool {
    path.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}
