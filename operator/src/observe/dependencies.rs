//! Which of a job's instances still wait for those of other jobs.

use std::collections::HashMap;

use tranche_crds::{BatchJobSpec, Definition, Job, Phase, Prerequisite, WaitingFor};
use tranche_repository::{Execution, LatestRun};

use super::{
    ObservedInstance,
    backlog::Backlog,
    upstream::{Broken, Upstream},
};
use crate::{
    context::Context,
    error::Error,
    names::JobKey,
    watch::{Brief, Subscription, Topic},
};

#[derive(Debug, Default)]
pub struct Dependencies {
    /// What keeps every instance of the job from starting.
    pub broken: Option<Broken>,
    /// By the uid of each JobInstance that may be about to start: what has yet to complete.
    pub unmet: HashMap<String, Result<Vec<Unmet>, Broken>>,
}

#[derive(Clone, Debug)]
pub struct Unmet {
    pub instance: WaitingFor,
    /// Pending too if there is no such instance yet.
    pub phase: Phase,
}

/// The jobs that one generation of a job depends on. They are kept until one of them changes.
pub struct KnownUpstream {
    upstream: Upstream,
    own: BatchJobSpec,
    broken: Option<Broken>,
    news: Subscription,
}

impl KnownUpstream {
    /// `None` if the job depends on none.
    pub fn gather(context: &Context, key: &JobKey, Definition { job, .. }: &Definition) -> Option<Box<Self>> {
        if job.spec.depends_on.is_empty() {
            return None;
        }
        let mut news = context.queue.subscribe(key);
        let upstream = Upstream::gather(&key.name, &job.spec, |name| {
            news.add(Topic::job(&key.namespace, name));
            let jobs = context.cache.jobs.of(&JobKey { namespace: key.namespace.clone(), name: name.to_owned() });
            let stored = jobs.iter().rfind(|stored| !stored.meta.is_deleting)?;
            Some(serde_json::from_str::<BatchJobSpec>(&stored.spec).ok()?.outline())
        });
        let broken = upstream.broken_for_all(job);
        Some(Box::new(Self { upstream, own: job.spec.outline(), broken, news }))
    }

    pub fn has_news(&self) -> bool {
        self.news.has_news()
    }

    pub async fn observe(
        &self,
        context: &Context,
        key: &JobKey,
        instances: &[ObservedInstance],
        executions: &[Execution],
        backlog: &mut Backlog,
    ) -> Result<Dependencies, Error> {
        let may_start = |instance: &&ObservedInstance| {
            let latest = executions.iter().find(|it| instance.id() == Some((&it.key, it.run)));
            latest.is_none_or(|latest| matches!(latest.phase, Phase::Failed | Phase::Stopped))
        };
        let (mut unmet, mut asked) = (HashMap::new(), Vec::new());
        for instance in instances.iter().filter(may_start) {
            match self.job_of(instance).map(|job| self.upstream.prerequisites(&job)) {
                Some(Ok(prerequisites)) => {
                    asked.push((instance, subscribe(context, key, &prerequisites), prerequisites))
                }
                Some(Err(broken)) => {
                    // Only an edit of one of the jobs can help, and that has every instance looked at again.
                    backlog.listen(&instance.meta.uid, context.queue.subscribe(key));
                    unmet.insert(instance.meta.uid.clone(), Err(broken));
                }
                None => {}
            }
        }
        let all: Vec<_> = asked.iter().flat_map(|(_, _, prerequisites)| prerequisites).collect();
        let mut phases = phases(context, &key.namespace, &all).await?.into_iter();
        for (instance, news, prerequisites) in asked {
            let open = prerequisites.iter().zip(&mut phases).filter(|(_, phase)| *phase != Phase::Completed);
            let open: Vec<_> = open.map(|(it, phase)| Unmet { instance: it.waiting_for(), phase }).collect();
            if !open.is_empty() {
                backlog.listen(&instance.meta.uid, news);
            }
            unmet.insert(instance.meta.uid.clone(), Ok(open));
        }
        Ok(Dependencies { broken: self.broken.clone(), unmet })
    }

    fn job_of(&self, instance: &ObservedInstance) -> Option<Job> {
        let mut values = instance.status.identity.as_ref()?.parameters.clone();
        values.extend(instance.spec.as_ref().ok()?.parameters.clone());
        Job::unchecked(self.own.clone(), &values).ok()
    }
}

fn subscribe(context: &Context, key: &JobKey, prerequisites: &[Prerequisite]) -> Subscription {
    let mut news = context.queue.subscribe(key);
    for prerequisite in prerequisites {
        for which in prerequisite.scheduled_time.iter().chain([&prerequisite.key]) {
            news.add(Topic::instance(&key.namespace, &prerequisite.name, which));
        }
    }
    news
}

/// The JobInstances are read before the records, so that the records are never the older.
async fn phases(context: &Context, namespace: &str, wanted: &[&Prerequisite]) -> Result<Vec<Phase>, Error> {
    let mut open: HashMap<&str, HashMap<&str, Option<Brief>>> = HashMap::new();
    for prerequisite in wanted {
        open.entry(&prerequisite.name).or_default().insert(&prerequisite.key, None);
    }
    for (name, by_key) in &mut open {
        let job = JobKey { namespace: namespace.to_owned(), name: (*name).to_owned() };
        for instance in context.cache.instances.of(&job).iter().filter(|it| !is_final(it.brief.phase)) {
            if let Some(highest) = by_key.get_mut(&*instance.brief.key)
                && highest.as_ref().is_none_or(|highest| highest.run < instance.brief.run)
            {
                *highest = Some(instance.brief.clone());
            }
        }
    }
    let recorded = context.repository.latest_runs(namespace, wanted).await;
    let recorded = recorded.map_err(Error::repository("look up the instances that it depends on"))?;
    Ok(wanted.iter().zip(recorded).map(|(it, recorded)| phase(recorded, open[&*it.name][&*it.key].as_ref())).collect())
}

fn is_final(phase: Phase) -> bool {
    matches!(phase, Phase::Completed | Phase::Abandoned)
}

/// A JobInstance that is not finished says more than the records: it may be a later run that waits for its turn, which
/// is what a dependent that is run again must see, or a failed one that is about to be restarted.
fn phase(recorded: Option<LatestRun>, open: Option<&Brief>) -> Phase {
    match (recorded, open) {
        (Some(recorded), Some(open)) if open.run > recorded.run => open.phase,
        (Some(recorded), Some(open)) if open.run == recorded.run && !is_final(recorded.phase) => open.phase,
        (Some(recorded), _) => recorded.phase,
        (None, open) => open.map_or(Phase::Pending, |open| open.phase),
    }
}

#[cfg(test)]
mod tests {
    use Phase::*;

    use super::*;

    #[test]
    fn the_highest_run_counts_whether_or_not_it_has_been_launched() {
        let cases = [
            (None, None, Pending),
            (Some((1, Completed)), None, Completed),
            (Some((1, Completed)), Some((1, Running)), Completed),
            (Some((1, Completed)), Some((2, Pending)), Pending),
            (Some((2, Completed)), Some((1, Failed)), Completed),
            (Some((1, Failed)), Some((1, Pending)), Pending),
            (Some((1, Abandoned)), Some((1, Failed)), Abandoned),
            (None, Some((1, Stopped)), Stopped),
        ];
        for (recorded, open, expected) in cases {
            let brief = open.map(|(run, phase)| Brief { run, phase, ..Brief::default() });
            let found = phase(recorded.map(|(run, phase)| LatestRun { run, phase }), brief.as_ref());
            assert_eq!(found, expected, "{recorded:?} and {open:?}");
        }
    }
}
