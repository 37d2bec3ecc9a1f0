//! The metrics, by name, and their text for Prometheus.

use std::{fmt, sync::Arc};

use axum::{Router, extract::State, response::IntoResponse, routing::get};
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text},
    metrics::MetricType::{self, Counter, Gauge},
    registry::Registry,
};
use tokio::sync::Mutex;
use tranche_repository::{Counted, Total};

use super::snapshot::{JobSnapshot, Snapshot};
use crate::context::Context;

type Labels = Vec<(&'static str, String)>;
type Samples = Vec<(Labels, u64)>;
/// Its name, less `tranche_` and a counter's `_total`; its type; its help; how to get it.
type Metric<Of, Value> = (&'static str, MetricType, &'static str, fn(&Of) -> Value);

const OF_OPERATOR: &[Metric<Snapshot, Option<u64>>] = &[
    ("operator_leader", Gauge, "Whether this replica leads.", |it| Some(it.is_leader.into())),
    ("operator_reconciles", Counter, "Reconciles of a job.", |it| Some(it.reconciles)),
    ("operator_reconcile_errors", Counter, "Reconciles that ended in an error.", |it| Some(it.errors)),
    ("repository_reachable", Gauge, "Whether the repository answers the leader.", |it| it.is_reachable.map(u64::from)),
];

const OF_JOB: &[Metric<JobSnapshot, Samples>] = &[
    ("job_phase", Gauge, "1 for the phase that the job is in.", |job| {
        vec![(vec![("phase", job.phase.to_string())], 1)]
    }),
    ("job_failed_instances", Gauge, "Instances that wait to be restarted or abandoned.", |job| {
        vec![(Vec::new(), job.failed_instances.into())]
    }),
    ("job_late_instances", Gauge, "Instances and scheduled times that are past their due time.", |job| {
        vec![(Vec::new(), job.late_instances.into())]
    }),
    ("job_instances", Gauge, "Unfinished JobInstances.", |job| {
        let labels = |(phase, reason): &(String, String)| vec![("phase", phase.clone()), ("reason", reason.clone())];
        job.instances.iter().map(|(kind, &count)| (labels(kind), count)).collect()
    }),
    ("job_owed_times", Gauge, "Scheduled times that have come, and wait for their JobInstance.", |job| {
        job.has_schedule.then(|| (Vec::new(), job.owed_times.into())).into_iter().collect()
    }),
    ("job_suspended", Gauge, "Whether the job has `suspend` set.", |job| vec![(Vec::new(), job.is_suspended.into())]),
    ("job_last_success_timestamp_seconds", Gauge, "When the latest time, or else an instance, completed.", |job| {
        let of_any =
            totals(job, Counted::Executions).find(|total| total.class == "Completed").map(|it| it.last_updated);
        // A backfill of an old day says nothing of whether the schedule is keeping up.
        let of_latest_time = job.records.as_ref().and_then(|records| records.scheduled_success_time);
        time(of_latest_time.filter(|_| job.has_schedule).or(of_any))
    }),
    ("job_last_duration_seconds", Gauge, "How long the latest completed instance worked.", |job| {
        let seconds = job.records.as_ref().and_then(|records| records.last_seconds);
        seconds.map(|seconds| (Vec::new(), seconds.ceil() as u64)).into_iter().collect()
    }),
    ("job_last_progress_timestamp_seconds", Gauge, "When the active execution last made progress.", |job| {
        time(job.records.as_ref().and_then(|records| records.progress_time))
    }),
    ("job_next_schedule_timestamp_seconds", Gauge, "The first scheduled time without an instance.", |job| {
        time(job.next_time)
    }),
    ("job_oldest_active_timestamp_seconds", Gauge, "When the oldest pending or running instance was created.", |job| {
        time(job.oldest_active)
    }),
    ("job_last_exhausted_skip_timestamp_seconds", Gauge, "When a record was last skipped after its retries.", |job| {
        time(totals(job, Counted::Exhausted).map(|total| total.last_updated).max())
    }),
    ("executions", Counter, "Executions that have ended.", |job| {
        totals(job, Counted::Executions).map(|total| (vec![("phase", total.class.clone())], total.value)).collect()
    }),
    ("records_read", Counter, "Input records that are committed.", |job| by_step(job, Counted::Read)),
    ("records_written", Counter, "Records that a writer took.", |job| by_step(job, Counted::Written)),
    ("records_filtered", Counter, "Records that were left out on purpose.", |job| by_step(job, Counted::Filtered)),
    ("skips", Counter, "Bad records that were set aside.", |job| by_class(job, Counted::Skips)),
    ("exhausted_skips", Counter, "Skips of an error that is retried.", |job| by_class(job, Counted::Exhausted)),
    ("retries", Counter, "Calls that were repeated after an error.", |job| by_class(job, Counted::Retries)),
];

pub fn routes(context: Arc<Context>) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state((context, Arc::default()))
}

/// Scrapes take turns, so that together they hold one of the repository's connections, and the memory of one.
async fn scrape(State((context, lock)): State<(Arc<Context>, Arc<Mutex<()>>)>) -> impl IntoResponse {
    let _guard = lock.lock().await;
    let text = render(Snapshot::gather(&context).await);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}

fn render(snapshot: Snapshot) -> String {
    let (mut registry, mut text) = (Registry::with_prefix("tranche"), String::new());
    registry.register_collector(Box::new(snapshot));
    text::encode(&mut text, &registry).expect("a string takes any text");
    text
}

impl Collector for Snapshot {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for &(name, kind, help, get) in OF_OPERATOR {
            if let Some(value) = get(self) {
                write(encoder.encode_descriptor(name, help, None, kind)?, kind, value)?;
            }
        }
        for &(name, kind, help, get) in OF_JOB {
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            for job in &self.jobs {
                for (own, value) in get(job) {
                    // Prometheus keeps the label `job` for the target.
                    let mut labels = vec![("namespace", job.key.namespace.clone()), ("job_name", job.key.name.clone())];
                    labels.extend(own);
                    if labels.iter().all(|(_, value)| is_plain(value)) {
                        write(family.encode_family(&labels)?, kind, value)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn write(mut encoder: MetricEncoder, kind: MetricType, value: u64) -> fmt::Result {
    match kind {
        Counter => encoder.encode_counter::<NoLabelSet, _, u64>(&value, None),
        _ => encoder.encode_gauge(&value),
    }
}

/// The encoder escapes nothing, and one namespace's runner must not spoil the scrape for all.
fn is_plain(label: &str) -> bool {
    label.len() <= 128 && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

fn totals(job: &JobSnapshot, counter: Counted) -> impl Iterator<Item = &Total> {
    job.records.iter().flat_map(|records| &records.totals).filter(move |total| total.counter == counter)
}

fn time(time: Option<Timestamp>) -> Samples {
    time.map(|time| (Vec::new(), time.as_second().max(0) as u64)).into_iter().collect()
}

/// From zero, so that `rate` sees a step's first records.
fn by_step(job: &JobSnapshot, counter: Counted) -> Samples {
    let value = |step: &String| totals(job, counter).find(|total| total.step == *step).map_or(0, |total| total.value);
    let steps = job.steps.iter().filter(|step| step.reader.is_some() && job.records.is_some()).map(|step| &step.name);
    steps.map(|step| (vec![("step", step.clone())], value(step))).collect()
}

fn by_class(job: &JobSnapshot, counter: Counted) -> Samples {
    let sample = |total: &Total| (vec![("step", total.step.clone()), ("class", total.class.clone())], total.value);
    totals(job, counter).filter(|total| job.steps.iter().any(|step| step.name == total.step)).map(sample).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use tranche_repository::JobTotals;

    use super::*;
    use crate::names::JobKey;

    fn job(class: &str) -> JobSnapshot {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let total = |counter, class: &str| Total {
            step: "load".to_owned(),
            counter,
            class: class.to_owned(),
            value: 7,
            last_updated: now,
        };
        let mut totals = vec![total(Counted::Read, ""), total(Counted::Executions, "Completed")];
        totals.extend([Counted::Retries, Counted::Skips, Counted::Exhausted].map(|counter| total(counter, class)));
        JobSnapshot {
            key: JobKey { namespace: "ns".to_owned(), name: "job".to_owned() },
            next_time: Some(now),
            oldest_active: Some(now),
            steps: serde_json::from_str(r#"[{"name": "load", "reader": {}}]"#).unwrap(),
            records: Some(JobTotals {
                totals,
                progress_time: Some(now),
                last_seconds: Some(1.5),
                ..JobTotals::default()
            }),
            instances: [(("Failed".to_owned(), "BadRecord".to_owned()), 1)].into(),
            has_schedule: true,
            ..JobSnapshot::default()
        }
    }

    fn samples(job: JobSnapshot) -> String {
        let text = render(Snapshot { is_reachable: Some(true), jobs: vec![job], ..Snapshot::default() });
        text.lines().filter(|line| !line.starts_with('#')).map(|line| format!("{line}\n")).collect()
    }

    fn names(text: &str) -> BTreeSet<&str> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.filter(|word| word.starts_with("tranche_")).collect()
    }

    #[test]
    fn the_dashboard_the_alerts_and_the_manual_name_only_metrics_that_are_served() {
        let text = samples(job("data"));
        let served = names(&text);
        assert_eq!(names(include_str!("../../../docs/monitoring.md")), served);
        let dashboard = include_str!("../../../charts/tranche/files/dashboard.json");
        for named in [dashboard, include_str!("../../../charts/tranche/templates/alerts.yaml")].map(names) {
            assert!(named.len() > 5 && named.is_subset(&served), "{:?}", named.difference(&served));
        }
    }

    #[test]
    fn a_step_counts_from_zero_but_an_outage_shows_no_count_at_all() {
        let text = samples(job("data"));
        assert!(text.contains("tranche_records_read_total{namespace=\"ns\",job_name=\"job\",step=\"load\"} 7\n"));
        assert!(text.contains("tranche_records_written_total{namespace=\"ns\",job_name=\"job\",step=\"load\"} 0\n"));
        let text = samples(JobSnapshot { records: None, ..job("data") });
        assert!(text.contains("tranche_job_phase{") && !text.contains("step="), "{text}");
    }

    #[test]
    fn the_last_success_of_a_schedule_is_that_of_its_latest_time() {
        for (has_schedule, expected) in [(true, "1700000000"), (false, "1800000000")] {
            let mut job = JobSnapshot { has_schedule, ..job("data") };
            job.records.as_mut().unwrap().scheduled_success_time = Timestamp::from_second(1_700_000_000).ok();
            assert!(samples(job).lines().any(|line| line.contains("last_success") && line.ends_with(expected)));
        }
    }

    #[test]
    fn a_class_that_would_need_escaping_is_left_out() {
        assert!(!samples(job("a\"} 1\nb")).contains("class="));
    }
}
