//! Which instance an entry of `dependsOn` means.

use std::collections::BTreeMap;

use tranche_model::{Bindings, Expr, Fault, Heap, Result, Value, write_text};

use crate::{BatchJobSpec, DependsOn, Job, WaitKind, WaitingFor, check::suggest};

/// The instance that must have completed, under whatever `run`.
#[derive(Clone, Debug)]
pub struct Prerequisite {
    /// The name of its job.
    pub name: String,
    /// That job, with the instance's values.
    pub job: Job,
    /// The digest of those that identify it.
    pub key: String,
    /// The value of its schedule's parameter, if no other is named. That time's instance counts whatever has happened
    /// to the values of the others since.
    pub scheduled_time: Option<String>,
}

impl DependsOn {
    /// The values that the expressions give for an instance of the job that has this entry.
    pub fn values(&self, own: &Job) -> Result<BTreeMap<String, String>> {
        let (scope, mut heap) = (own.scope(), Heap::default());
        let mut evaluate = |source: &str| match Expr::compile(source, &scope)?.eval(&mut heap, &Bindings::default())? {
            Value::Null => Err(Fault::invalid_spec(format!("`{source}` is null"))),
            value => {
                let mut text = String::new();
                write_text(value, &heap, &mut text);
                Ok(text)
            }
        };
        let entry = |(name, source): (&String, &String)| {
            Ok((name.clone(), evaluate(source).map_err(|fault| fault.at(format!("parameters.{name}")))?))
        };
        self.parameters.iter().map(entry).collect()
    }

    /// Checks that it names just the parameters that select an instance of the job with this spec.
    pub fn check_names(&self, other: &BatchJobSpec) -> Result<()> {
        let name = &self.job;
        let identifying = || other.parameters.iter().filter(|parameter| parameter.identifying != Some(false));
        if let Some(unknown) = self.parameters.keys().find(|given| !identifying().any(|known| known.name == **given)) {
            let hint = suggest(unknown, identifying().map(|known| known.name.as_str()));
            return Err(Fault::invalid_spec(format!("{name} has no identifying parameter `{unknown}`{hint}")));
        }
        let varies = |name: &String| {
            other.schedule.iter().any(|it| it.parameter == *name) || other.inbox.iter().any(|it| it.parameter == *name)
        };
        let mut left_out = identifying().filter(|parameter| !self.parameters.contains_key(&parameter.name));
        match left_out.find(|parameter| parameter.value.is_none() || varies(&parameter.name)) {
            Some(needed) => {
                Err(Fault::invalid_spec(format!("`parameters` must say which `{}` of {name} is meant", needed.name)))
            }
            None => Ok(()),
        }
    }

    /// The instance that `own` waits for, given the spec of the job that this entry names.
    pub fn resolve(&self, own: &Job, other: &BatchJobSpec) -> Result<Prerequisite> {
        self.check_names(other)?;
        let (name, mut values, mut other) = (&self.job, self.values(own)?, other.outline());
        other.manual = Some(other.is_template());
        other.parameters.retain(|parameter| parameter.identifying != Some(false) || parameter.value.is_some());
        let of_schedule = other.schedule.as_ref().map(|schedule| schedule.parameter.clone());
        let job = Job::unchecked(other, &values)?;
        let scheduled_time = of_schedule
            .filter(|parameter| values.remove(parameter).is_some() && values.is_empty())
            .and_then(|parameter| job.parameters.identifying().remove(&parameter));
        Ok(Prerequisite { name: name.clone(), key: job.parameters.key(), job, scheduled_time })
    }
}

impl Prerequisite {
    /// The lowest `run` that counts. A job that is no template asks for its own.
    pub fn least_run(&self) -> u32 {
        if self.job.spec.is_template() { 1 } else { self.job.spec.run() }
    }

    /// As a status shows it.
    pub fn waiting_for(&self) -> WaitingFor {
        WaitingFor { parameters: self.job.parameters.identifying(), ..WaitingFor::new(WaitKind::Job, Some(&self.name)) }
    }
}

impl BatchJobSpec {
    /// What selects the job's instances and those that they depend on. It is quick to copy.
    pub fn outline(&self) -> Self {
        Self {
            parameters: self.parameters.clone(),
            run: self.run,
            time_zone: self.time_zone.clone(),
            manual: self.manual,
            schedule: self.schedule.clone(),
            inbox: self.inbox.clone(),
            depends_on: self.depends_on.clone(),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(mut settings: Value) -> BatchJobSpec {
        settings["steps"] = json!([]);
        serde_json::from_value(settings).unwrap()
    }

    #[test]
    fn an_entry_means_one_instance_or_says_why_it_does_not() {
        let own = spec(json!({"parameters": [{"name": "day", "type": "date", "value": "2027-01-05"}]}));
        let own = Job::unchecked(own, &BTreeMap::new()).unwrap();
        let other = spec(json!({
            "parameters": [
                {"name": "day", "type": "date", "value": "2000-01-01"},
                {"name": "rate", "type": "decimal", "value": "1.50"},
                {"name": "note", "identifying": false},
            ],
            "schedule": {"cron": "@daily", "parameter": "day"},
        }));
        let cases = [
            (json!({"day": "params.day"}), r#"load (day=2027-01-05, rate=1.5) Some("2027-01-05")"#),
            (json!({"day": "params.day", "rate": "'2.0'"}), "load (day=2027-01-05, rate=2) None"),
            (json!({}), "must say which `day` of load"),
            (json!({"dya": "params.day"}), "no identifying parameter `dya`"),
            (json!({"day": "params.day", "note": "'x'"}), "no identifying parameter `note`"),
            (json!({"day": "'soon'"}), "`soon`"),
            (json!({"day": "null"}), "parameters.day: `null` is null"),
        ];
        for (parameters, expected) in cases {
            let entry: DependsOn = serde_json::from_value(json!({"job": "load", "parameters": parameters})).unwrap();
            let found = match entry.resolve(&own, &other) {
                Ok(found) => format!("{} {:?}", found.waiting_for(), found.scheduled_time),
                Err(fault) => fault.to_string(),
            };
            assert!(found.contains(expected), "{parameters}: {found}");
        }
    }
}
