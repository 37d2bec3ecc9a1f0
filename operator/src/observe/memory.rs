//! What a job's task keeps from one pass to the next. All of it can be worked out again.

use std::{collections::HashSet, sync::Arc};

use super::{
    ObservedJob, SpecCache,
    backlog::{Backlog, Scope},
    dependencies::KnownUpstream,
};
use crate::{
    context::Context,
    names::JobKey,
    watch::{CachedResource, RunnerPod},
};

#[derive(Default)]
pub struct Memory {
    pub specs: SpecCache,
    pub backlog: Backlog,
    pub(super) upstream: Option<Box<KnownUpstream>>,
    /// The job's uid and generation, and whether the repository answered, when the last two were begun.
    basis: (Option<(String, i64)>, bool),
}

impl Memory {
    /// Forgets what a change to the job, to one that it depends on, or of the repository's state may have outdated.
    pub(super) fn refresh(&mut self, context: &Context, key: &JobKey, job: Option<&ObservedJob>, is_reachable: bool) {
        let basis = (job.map(|job| (job.meta.uid.clone(), job.meta.generation)), is_reachable);
        if basis != self.basis || self.upstream.as_ref().is_some_and(|upstream| upstream.has_news()) {
            let definition = job.and_then(|job| job.definition.as_ref().ok());
            self.upstream = definition.and_then(|definition| KnownUpstream::gather(context, key, definition));
            self.backlog.reset();
            self.basis = basis;
        }
    }

    /// The JobInstances for this pass. They include those that have a pod or one of the `running` keys, whose statuses
    /// may not say so yet.
    pub(super) fn select(
        &mut self,
        all: &[Arc<CachedResource>],
        job: Option<&ObservedJob>,
        pods: &[RunnerPod],
        running: &HashSet<String>,
    ) -> Vec<Arc<CachedResource>> {
        let scope = match job.and_then(|job| job.definition.as_ref().ok()).map(|definition| &definition.job.spec) {
            Some(spec) if !spec.is_template() || spec.schedule.is_some() || spec.inbox.is_some() => Scope::All,
            Some(_) if self.basis.1 => Scope::Line,
            _ => Scope::Halted,
        };
        let with_pod: HashSet<_> = pods.iter().map(|pod| pod.instance.as_str()).collect();
        self.backlog.select(all, scope, |it| with_pod.contains(&*it.meta.name) || running.contains(&*it.brief.key))
    }
}
