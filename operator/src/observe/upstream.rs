//! The jobs that a job depends on, and which of their instances one of its own waits for.

use std::collections::{HashMap, HashSet};

use tranche_crds::{BatchJobSpec, Job, Prerequisite};

/// How many jobs are followed in search of a cycle, the nearest first.
const MOST_JOBS: usize = 100;

/// Why an entry of `dependsOn` can never be met as things are.
#[derive(Clone, Debug, PartialEq)]
pub struct Broken {
    /// The job that the entry names.
    pub job: String,
    pub kind: BrokenKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BrokenKind {
    NotFound,
    Invalid(String),
    /// The jobs on the way round, from the job itself and back to it.
    Cycle(Vec<String>),
}

#[derive(Debug)]
pub struct Upstream {
    own_name: String,
    /// The outlines of the jobs that it names, and of those beyond if they lead back to it.
    outlines: HashMap<String, BatchJobSpec>,
    leads_back: bool,
}

impl Upstream {
    /// `find` gives the outline of a job of the namespace.
    pub fn gather(own_name: &str, own: &BatchJobSpec, mut find: impl FnMut(&str) -> Option<BatchJobSpec>) -> Self {
        let mut names: Vec<_> = own.depends_on.iter().map(|entry| entry.job.clone()).collect();
        let (mut outlines, mut next) = (HashMap::new(), 0);
        while let Some(name) = names.get(next).filter(|_| next < MOST_JOBS).cloned() {
            next += 1;
            let Some(outline) = find(&name) else { continue };
            for entry in &outline.depends_on {
                if !names.contains(&entry.job) {
                    names.push(entry.job.clone());
                }
            }
            outlines.insert(name, outline);
        }
        let leads_back = outlines.contains_key(own_name);
        outlines.retain(|name, _| leads_back || own.depends_on.iter().any(|entry| entry.job == *name));
        outlines.shrink_to_fit();
        Self { own_name: own_name.to_owned(), outlines, leads_back }
    }

    /// What the instance with the values of `own` waits for.
    pub fn prerequisites(&self, own: &Job) -> Result<Vec<Prerequisite>, Broken> {
        let mut prerequisites = Vec::new();
        for (index, entry) in own.spec.depends_on.iter().enumerate() {
            let broken = |kind| Broken { job: entry.job.clone(), kind };
            let other = self.outlines.get(&entry.job).ok_or_else(|| broken(BrokenKind::NotFound))?;
            let prerequisite = entry.resolve(own, other).map_err(|fault| {
                broken(BrokenKind::Invalid(fault.at(format!("spec.dependsOn[{index}]")).to_string()))
            })?;
            let mut path = vec![self.own_name.clone()];
            if self.leads_back && self.reaches(&prerequisite, &own.parameters.key(), &mut path, &mut HashSet::new()) {
                return Err(broken(BrokenKind::Cycle(path)));
            }
            prerequisites.push(prerequisite);
        }
        Ok(prerequisites)
    }

    /// What is wrong whatever the values are, which shows before a template has an instance. A fault in a value may be
    /// that of a placeholder.
    pub fn broken_for_all(&self, template: &Job) -> Option<Broken> {
        let is_of_names = |broken: &Broken| {
            let mut entries = template.spec.depends_on.iter().filter(|entry| entry.job == broken.job);
            entries.any(|entry| entry.check_names(&self.outlines[&entry.job]).is_err())
        };
        let broken = self.prerequisites(template).err()?;
        (!matches!(broken.kind, BrokenKind::Invalid(_)) || is_of_names(&broken)).then_some(broken)
    }

    /// Whether `from` is, or waits for, the job's own instance with this key. To wait for another of its instances, such
    /// as yesterday's, is no cycle.
    fn reaches(&self, from: &Prerequisite, key: &str, path: &mut Vec<String>, seen: &mut HashSet<[String; 2]>) -> bool {
        if from.name == self.own_name && from.key == key {
            path.push(from.name.clone());
            return true;
        }
        if path.contains(&from.name) || seen.len() >= MOST_JOBS || !seen.insert([from.name.clone(), from.key.clone()]) {
            return false;
        }
        path.push(from.name.clone());
        let entries = from.job.spec.depends_on.iter();
        let mut further = entries.filter_map(|entry| entry.resolve(&from.job, self.outlines.get(&entry.job)?).ok());
        let is_reached = further.any(|next| self.reaches(&next, key, path, seen));
        if !is_reached {
            path.pop();
        }
        is_reached
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each job is its name and what it depends on. A `-` after a name means the day before.
    fn waits_of_a(jobs: &[(&str, &[&str])]) -> String {
        let find = |name: &str| {
            let entry = |other: &&str| {
                let day = if other.ends_with('-') { "params.day - 1" } else { "params.day" };
                json!({"job": other.trim_end_matches('-'), "parameters": {"day": day}})
            };
            let entries: Vec<_> = jobs.iter().find(|job| job.0 == name)?.1.iter().map(entry).collect();
            let parameter = if name == "weekly" { "week" } else { "day" };
            let spec = json!({"parameters": [{"name": parameter, "type": "int"}], "dependsOn": entries, "steps": []});
            Some(serde_json::from_value::<BatchJobSpec>(spec).unwrap())
        };
        let own = Job::unchecked(find("a").unwrap(), &[("day".to_owned(), "5".to_owned())].into()).unwrap();
        match Upstream::gather("a", &own.spec, find).prerequisites(&own) {
            Ok(all) => all.iter().map(|it| it.waiting_for().to_string()).collect::<Vec<_>>().join(" "),
            Err(Broken { job, kind }) => format!("{job}: {kind:?}"),
        }
    }

    #[test]
    fn a_cycle_is_one_of_instances_and_a_missing_job_is_named() {
        type Jobs<'a> = &'a [(&'a str, &'a [&'a str])];
        let cases: [(Jobs<'_>, &str); 8] = [
            (&[("a", &["b", "c-"]), ("b", &["c"]), ("c", &[])], "b (day=5) c (day=4)"),
            (&[("a", &["b"])], "b: NotFound"),
            (&[("a", &["a"])], r#"a: Cycle(["a", "a"])"#),
            (&[("a", &["a-"])], "a (day=4)"),
            (&[("a", &["b"]), ("b", &["d", "c"]), ("c", &["a"]), ("d", &[])], r#"b: Cycle(["a", "b", "c", "a"])"#),
            (&[("a", &["b"]), ("b", &["a-"])], "b (day=5)"),
            (&[("a", &["b"]), ("b", &["c"]), ("c", &["b"])], "b (day=5)"),
            (
                &[("a", &["weekly"]), ("weekly", &[])],
                r#"weekly: Invalid("spec.dependsOn[0]: weekly has no identifying"#,
            ),
        ];
        for (jobs, expected) in cases {
            let found = waits_of_a(jobs);
            assert!(found.starts_with(expected), "{jobs:?}: {found}");
        }
    }
}
