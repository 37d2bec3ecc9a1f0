//! The files that lie in a job's inbox, for a person to look at.

use serde::{Deserialize, Serialize};

use crate::{ArrivalOutcome, HistoryEntry, Repository, Result, WatcherReport, entries::entry_json};

/// What is on record of an inbox now. The files that have left it are in the job's history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InboxFiles {
    /// What its watcher pod last said. `tranche run` says nothing.
    pub report: Option<WatcherReport>,
    /// The oldest 50 files that are still to be loaded, and then the newest 10 that have an outcome and lie there still.
    pub files: Vec<InboxFile>,
    /// How many files are still to be loaded.
    pub open: u64,
    /// How many have an outcome and lie there still.
    pub unmoved: u64,
}

/// A file that was ready in an inbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InboxFile {
    /// See [`crate::Arrival::path`].
    pub path: String,
    /// See [`crate::Arrival::outcome`].
    pub outcome: Option<ArrivalOutcome>,
    /// Whether it has been taken away before it was loaded.
    pub is_gone: bool,
    /// Its instance, once that has been launched.
    pub entry: Option<HistoryEntry>,
}

impl Repository {
    /// The files in a job's inbox.
    pub async fn inbox_files(&self, namespace: &str, job: &str) -> Result<InboxFiles> {
        let open = "arrivals where (namespace, job) = ($1, $2) and outcome is null";
        let unmoved = "arrivals where (namespace, job) = ($1, $2)
            and outcome is not null and (version is not null or target is not null)";
        let entry = entry_json();
        let sql = format!(
            "select json_build_object(
                'report', (select report from inboxes where (namespace, job) = ($1, $2)),
                'open', (select count(*) from {open}), 'unmoved', (select count(*) from {unmoved}),
                'files', array(
                    select json_build_object(
                        'path', path, 'outcome', outcome, 'isGone', outcome is null and version is null,
                        'entry', (select {entry} from history_entries where instance_id = (
                            select id from instances where (namespace, job, key, run) = ($1, $2, a.key, a.run) limit 1)))
                    from (
                        (select * from {open} order by id limit 50)
                        union all
                        (select * from {unmoved} order by id desc limit 10)
                    ) a order by outcome is not null, case when outcome is null then id else -id end))"
        );
        Ok(self.fetch_one(&sql, &[Some(namespace), Some(job)]).await?.unwrap_or_default())
    }
}
