//! Jobs that wait for their instances to be made.

use std::collections::BTreeMap;

use tranche_model::{Fault, FieldType, Result};

use crate::{BatchJobSpec, CronSchedule, Explanation, Job, read_spec};

/// The spec of a BatchJob in a cluster, parsed and checked.
#[derive(Debug)]
pub struct Definition {
    /// The job, with placeholders for the unset parameters of a template.
    pub job: Job,
    /// Its scheduled times, if it has a schedule.
    pub cron: Option<CronSchedule>,
}

impl Definition {
    /// Parses and checks a spec. The error is the message for the job's status.
    pub fn read(spec: serde_json::Value) -> std::result::Result<Self, Explanation> {
        let read = || {
            let job = Job::with_placeholders(read_spec(spec)?, &BTreeMap::new())?;
            job.check_definition_for_pod()?;
            Ok(Self { cron: CronSchedule::of(&job)?, job })
        };
        read().map_err(|fault: Fault| (&fault).into())
    }
}

impl BatchJobSpec {
    /// Whether applying the job runs nothing by itself.
    pub fn is_template(&self) -> bool {
        self.manual == Some(true)
            || self.schedule.is_some()
            || self.inbox.is_some()
            || self.parameters.iter().any(|parameter| parameter.value.is_none())
    }

    /// How many of the job's instances may run at once.
    pub fn concurrency(&self) -> u32 {
        self.concurrency.unwrap_or(1)
    }
}

impl Job {
    /// As [`Job::new`], with a placeholder for each parameter that has no value. It checks a template, and must not be
    /// launched.
    pub fn with_placeholders(spec: BatchJobSpec, values: &BTreeMap<String, String>) -> Result<Self> {
        let unset = spec.parameters.iter().filter(|parameter| parameter.value.is_none());
        let placeholders =
            unset.map(|unset| (unset.name.clone(), placeholder(unset.kind.unwrap_or_default()).to_owned()));
        let values = placeholders.chain(values.clone()).collect();
        Self::new(spec, &values)
    }

    /// The job of [a watcher's spec](BatchJobSpec::for_watcher), whose file is a placeholder.
    pub fn of_watcher(spec: BatchJobSpec) -> Result<Self> {
        let file = spec.inbox.iter().map(|inbox| (inbox.parameter.clone(), placeholder(FieldType::String).to_owned()));
        let values = file.collect();
        Self::unchecked(spec, &values)
    }

    /// The value of the schedule's parameter, if this is the launch that the schedule would make for that value.
    pub fn scheduled_time(&self) -> Option<String> {
        let name = &self.spec.schedule.as_ref()?.parameter;
        let time = self.parameters.identifying().remove(name)?;
        let scheduled = Self::unchecked(self.spec.clone(), &[(name.clone(), time.clone())].into()).ok()?;
        (scheduled.parameters.key() == self.parameters.key()).then_some(time)
    }
}

fn placeholder(kind: FieldType) -> &'static str {
    match kind {
        FieldType::Bool => "true",
        FieldType::Date => "2000-01-01",
        FieldType::Timestamp => "2000-01-01T00:00:00Z",
        _ => "1",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(mut settings: Value) -> BatchJobSpec {
        settings["steps"] = json!([{"name": "a", "sql": {"query": "select 1"}}]);
        read_spec(settings).unwrap()
    }

    #[test]
    fn a_parameter_of_any_type_gets_a_placeholder() {
        for kind in ["string", "int", "decimal", "bool", "date", "timestamp"] {
            let spec = spec(json!({"parameters": [{"name": "p", "type": kind}]}));
            assert!(spec.is_template());
            assert!(Job::new(spec.clone(), &BTreeMap::new()).is_err());
            Job::with_placeholders(spec, &BTreeMap::new()).unwrap();
        }
    }

    #[test]
    fn a_value_that_is_given_is_checked_in_place_of_its_placeholder() {
        let spec = spec(json!({"parameters": [{"name": "day", "type": "date"}]}));
        let fault = Job::with_placeholders(spec, &BTreeMap::from([("day".to_owned(), "soon".to_owned())])).unwrap_err();
        assert!(fault.to_string().contains("spec.parameters[0] (day)"), "{fault}");
    }
}
