//! Gathers what a scrape shows. Nothing about a job is kept between scrapes: its counters are the repository's, so they
//! outlive the operator, and its series end when it is deleted.

use std::{collections::BTreeMap, sync::atomic::Ordering::Relaxed, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use tokio::time::timeout;
use tranche_crds::{Phase, ScheduleStatus};
use tranche_repository::JobTotals;

use crate::{
    context::{Context, Stats},
    names::JobKey,
    watch::CachedResource,
};

/// Prometheus waits ten seconds by default, and should get the rest even if the repository hangs.
const TIMEOUT: Duration = Duration::from_secs(6);

#[derive(Debug, Default)]
pub struct Snapshot {
    pub is_leader: bool,
    pub reconciles: u64,
    pub errors: u64,
    /// `None` on a standby, which does not ask.
    pub is_reachable: Option<bool>,
    pub jobs: Vec<JobSnapshot>,
}

#[derive(Debug, Default)]
pub struct JobSnapshot {
    pub key: JobKey,
    pub phase: Phase,
    pub failed_instances: u32,
    pub late_instances: u32,
    /// How many scheduled times have come, and have no JobInstance yet.
    pub owed_times: u32,
    /// How many of its unfinished JobInstances have each phase and reason.
    pub instances: BTreeMap<(String, String), u64>,
    pub is_suspended: bool,
    pub has_schedule: bool,
    /// `None` while it is suspended, too.
    pub next_time: Option<Timestamp>,
    /// When the oldest JobInstance that is pending or running was created.
    pub oldest_active: Option<Timestamp>,
    /// The steps of its present spec. One that has been renamed or removed has no series.
    pub steps: Vec<Step>,
    /// `None` if the repository did not answer.
    pub records: Option<JobTotals>,
}

/// The little that is needed of a spec, which is far quicker to read than the whole.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    suspend: bool,
    schedule: Option<IgnoredAny>,
    steps: Vec<Step>,
    finally: Vec<Step>,
}

#[derive(Debug, Deserialize)]
pub struct Step {
    pub name: String,
    pub reader: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    reason: String,
    failed_instances: u32,
    late_instances: u32,
    schedule: Option<ScheduleStatus>,
}

impl Snapshot {
    pub async fn gather(context: &Context) -> Self {
        let Stats { is_leader, reconciles, errors } = &context.stats;
        let (is_leader, reconciles, errors) = (is_leader.load(Relaxed), reconciles.load(Relaxed), errors.load(Relaxed));
        if !is_leader {
            return Self { is_leader, reconciles, errors, ..Self::default() };
        }
        let mut keys = context.cache.jobs.jobs();
        keys.sort();
        let mut jobs: Vec<_> = keys.into_iter().filter_map(|key| JobSnapshot::of(context, key)).collect();
        let names: Vec<_> = jobs.iter().map(|job| (job.key.namespace.as_str(), job.key.name.as_str())).collect();
        let totals = timeout(TIMEOUT, async {
            context.monitor.current().await.ok()?;
            context.repository.totals(&names).await.inspect_err(|error| tracing::warn!("no totals: {error}")).ok()
        });
        let totals = totals.await.ok().flatten();
        let is_reachable = Some(totals.is_some());
        jobs.iter_mut().zip(totals.into_iter().flatten()).for_each(|(job, totals)| job.records = Some(totals));
        Self { is_leader, reconciles, errors, is_reachable, jobs }
    }
}

impl JobSnapshot {
    fn of(context: &Context, key: JobKey) -> Option<Self> {
        let job = context.cache.jobs.of(&key).into_iter().rfind(|job| !job.meta.is_deleting)?;
        let status = |stored: &CachedResource| serde_json::from_str::<Status>(&stored.status).unwrap_or_default();
        let Spec { suspend, schedule: times, steps, finally } = serde_json::from_str(&job.spec).unwrap_or_default();
        let Status { phase, failed_instances, late_instances, schedule, .. } = status(&job);
        let (mut instances, mut oldest_active) = (BTreeMap::new(), None);
        for instance in context.cache.instances.of(&key) {
            let (Status { phase, reason, .. }, created) = (status(&instance), instance.meta.created);
            if phase.is_active() {
                oldest_active = Some(created.min(oldest_active.unwrap_or(created)));
            }
            if !matches!(phase, Phase::Completed | Phase::Abandoned) && !reason.is_empty() {
                *instances.entry((phase.to_string(), reason)).or_default() += 1;
            }
        }
        Some(Self {
            phase,
            failed_instances,
            late_instances,
            owed_times: schedule.as_ref().and_then(|schedule| schedule.owed).unwrap_or(0),
            instances,
            is_suspended: suspend,
            has_schedule: times.is_some(),
            next_time: schedule.and_then(|schedule| schedule.next).map(|next| next.0).filter(|_| !suspend),
            oldest_active,
            steps: steps.into_iter().chain(finally).collect(),
            records: None,
            key,
        })
    }
}
