//! The inbox, which gives each file that arrives an instance.

use std::{collections::BTreeSet, time};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{BatchJobSpec, Connection, Duration, PodSettings, Sftp, Step};
use crate::rules;

/// Where files arrive. Each gets one instance, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inbox {
    /// The files to take: a glob on a volume, an SFTP server or an object store.
    #[schemars(length(min = 1, max = 4096))]
    pub path: String,
    /// The identifying string parameter that gets a file's path.
    #[schemars(length(max = 63), regex(pattern = rules::IDENTIFIER))]
    pub parameter: String,
    /// How often `path` is looked at. Default 30s.
    pub every: Option<Duration>,
    /// How long a file must stay the same to be ready. Default 30s, or none with `readySuffix`.
    pub unchanged_for: Option<Duration>,
    /// A file is ready once a marker is beside it, whose name is the file's and this, such as `.done`.
    #[schemars(length(min = 1, max = 64))]
    pub ready_suffix: Option<String>,
    /// The folder that completed files are moved to. Without it they stay.
    #[schemars(length(min = 1, max = 4096))]
    pub done: Option<String>,
    /// The folder for files that fail for their content with nothing committed. Without it they stay, as failed.
    #[schemars(length(min = 1, max = 4096))]
    pub rejected: Option<String>,
    /// What becomes of a file that has a loaded file's content under another name. Default Fail.
    pub same_content: Option<SameContent>,
}

/// What becomes of a file that has a loaded file's content under another name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum SameContent {
    #[default]
    Fail,
    Load,
    Ignore,
}

impl Inbox {
    /// The default of `every` and of `unchangedFor`.
    pub const DEFAULT_WAIT: time::Duration = time::Duration::from_secs(30);

    /// How often `path` is looked at.
    pub fn every(&self) -> time::Duration {
        self.every.map_or(Self::DEFAULT_WAIT, |every| every.0)
    }

    /// Its paths, each with the name of its field.
    pub fn paths(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let folders = [("done", &self.done), ("rejected", &self.rejected)];
        [("path", &*self.path)]
            .into_iter()
            .chain(folders.into_iter().filter_map(|(name, it)| Some((name, it.as_deref()?))))
    }

    /// Whether an expression in this text may name the parameter.
    pub(crate) fn is_named_in(&self, text: &str) -> bool {
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        words.clone().zip(words.skip(1)).any(|pair| pair == ("params", &*self.parameter))
    }
}

impl BatchJobSpec {
    /// The names of the steps that read an inbox's file: those whose reader names the parameter, or else those whose
    /// command does, as one that converts the file for a later step.
    pub fn steps_reading_arrival(&self) -> BTreeSet<String> {
        let naming = |part: fn(&Step) -> serde_json::Value| -> BTreeSet<_> {
            let names_it = |step: &&Step| self.inbox.iter().any(|inbox| inbox.is_named_in(&part(step).to_string()));
            self.steps.iter().filter(names_it).map(|step| step.name.clone()).collect()
        };
        let mut readers = naming(|step| json!(step.reader.as_ref().filter(|reader| reader.postgres.is_none())));
        let commands = naming(|step| json!(step.command));
        // A path that is only made from the file's name is that of what an earlier command has made of the file.
        let is_derived = |step: &Step| {
            let path = step.reader.as_ref().and_then(|reader| Some(reader.file.as_ref()?.path.replace(' ', "")));
            let is_other =
                |inbox: &Inbox| path.as_ref().is_some_and(|path| *path != format!("$(params.{})", inbox.parameter));
            readers.contains(&step.name) && self.inbox.as_ref().is_some_and(is_other)
        };
        let before = &self.steps[..self.steps.iter().rposition(is_derived).unwrap_or(0)];
        readers.extend(before.iter().map(|step| step.name.clone()).filter(|name| commands.contains(name)));
        // A reader in Rust sees the parameters without naming them.
        let own = self.steps.iter().filter(|step| step.reader.as_ref().is_some_and(|reader| reader.custom.is_some()));
        let kinds = [readers, commands, own.map(|step| step.name.clone()).collect()];
        kinds.into_iter().find(|steps| !steps.is_empty()).unwrap_or_default()
    }

    /// The parts of the spec that an inbox's watcher needs. It has no step, no database, and so no Secret but those of the
    /// inbox's own places.
    pub fn for_watcher(&self) -> Option<Self> {
        let inbox = self.inbox.as_ref()?;
        let is_any = |holds: &dyn Fn(&str) -> bool| inbox.paths().any(|(_, path)| holds(path));
        // An expression at the start of a path may give any place.
        let may_start_with = |path: &str, start: &str| {
            path.starts_with(start) || path.split_once("$(").is_some_and(|(fixed, _)| start.starts_with(fixed))
        };
        let is_used = |connection: &&Connection| {
            connection.sftp.is_some()
                && is_any(&|path| may_start_with(path, &format!("{}{}/", Sftp::SCHEME, connection.name)))
        };
        let mut pod = PodSettings { image: None, resources: None, ..self.pod.clone().unwrap_or_default() };
        if !is_any(&|path| ["s3://", "gs://", "az://"].iter().any(|scheme| may_start_with(path, scheme))) {
            (pod.env, pod.env_from) = (None, None);
        }
        // A sidecar may be the way to the files. A container that only prepares the job's work is not.
        pod.init_containers.iter_mut().for_each(|all| all.retain(|it| it.restart_policy.as_deref() == Some("Always")));
        pod.init_containers.take_if(|sidecars| sidecars.is_empty());
        if !is_any(&|path| !path.starts_with(Sftp::SCHEME)) && pod.init_containers.is_none() {
            (pod.volumes, pod.volume_mounts) = (None, None);
        }
        Some(Self {
            parameters: self.parameters.clone(),
            connections: self.connections.iter().filter(is_used).cloned().collect(),
            run: self.run,
            time_zone: self.time_zone.clone(),
            inbox: Some(inbox.clone()),
            pod: Some(pod),
            ..Self::default()
        })
    }
}
