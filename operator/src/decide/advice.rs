//! Fits a message's advice to its instance.
//!
//! Runners and the repository advise raising `run`, which selects only the instance of a job's own manifest. Any other,
//! such as a scheduled time's, is run again with `kubectl tranche start --again`. They also point to `tranche history`
//! and `tranche skips`, which need the repository's URL, where a tenant has only the plugin.

use tranche_crds::{BatchJobSpec, ExecutionStatus, Phase, Summary, names::instance_options};

use super::{instances::Instance, status::InstanceStatus};
use crate::observe::Observed;

const RAISE_RUN: &str = "raise `run`";

pub struct Advice {
    /// The plugin's arguments that choose the instance.
    selection: String,
    /// What to say in place of raising `run`, unless that is the right advice.
    again: Option<String>,
}

impl Advice {
    pub fn new(instance: &Instance<'_>, spec: Option<&BatchJobSpec>, phase: Phase) -> Self {
        let declared = spec.filter(|_| !instance.is_own()).map(|spec| &spec.parameters);
        let is_declared = |name: &String| declared.is_some_and(|declared| declared.iter().any(|it| it.name == *name));
        let values = instance.identity.parameters.iter().filter(|(name, _)| is_declared(name));
        let selection = format!("{}{}", instance.spec.job, instance_options(values));
        let is_unfinished = matches!(phase, Phase::Failed | Phase::Stopped);
        let first = if is_unfinished { "abandon this instance and " } else { "" };
        let again = declared.map(|_| format!("{first}use `kubectl tranche start {selection} --again`"));
        Self { selection, again }
    }

    pub fn rewrite(&self, summary: &mut Summary) {
        let Summary { message, cause, remedy, .. } = summary;
        [Some(message), cause.as_mut(), remedy.as_mut()].into_iter().flatten().for_each(|text| self.rewrite_text(text));
    }

    fn rewrite_text(&self, message: &mut String) {
        for command in ["history", "skips"] {
            let of_plugin = format!("`kubectl tranche {command} {}`", self.selection);
            *message = message.replace(&format!("`tranche {command}`"), &of_plugin);
        }
        let Some(again) = &self.again else { return };
        let (mut rewritten, mut rest) = (String::new(), message.as_str());
        while let Some(at) = rest.to_ascii_lowercase().find(RAISE_RUN) {
            let (initial, advice) = again.split_at(1);
            let initial = if rest[at..].starts_with('R') { initial.to_uppercase() } else { initial.to_owned() };
            rewritten.extend([&rest[..at], &initial, advice]);
            rest = rest[at + RAISE_RUN.len()..].trim_start_matches(" (or pass --again)");
            if let Some(number) = rest.strip_prefix(" to ").filter(|it| it.starts_with(|c: char| c.is_ascii_digit())) {
                rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
            }
        }
        *message = rewritten + rest;
    }
}

/// An instance's executions as its status lists them, with the advice in their messages rewritten.
pub fn executions(observed: &Observed, instance: &Instance<'_>, status: &InstanceStatus) -> Vec<ExecutionStatus> {
    let mut executions: Vec<_> = instance.history.iter().rev().map(|execution| execution.status()).collect();
    let advice = Advice::new(instance, observed.spec(), status.summary.phase);
    for failure in executions.iter_mut().flat_map(|it| &mut it.failures) {
        failure.remedy.iter_mut().chain([&mut failure.message]).for_each(|text| advice.rewrite_text(text));
    }
    executions
}
