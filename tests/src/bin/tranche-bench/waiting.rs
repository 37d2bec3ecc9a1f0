//! The operator with 10,000 instances that wait, in long lines and in many short ones. As in the suite `operator`, no
//! pod runs.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use tranche_crds::names::instance_name;
use tranche_model::Parameters;
use tranche_tests::{
    Client,
    cluster::{OPERATOR, Space, create, eventually},
};

use crate::operator::{IDLE, complete, count, peak_memory, repository, spec, timed, writes_during};

const LONG_LINE: usize = 4_000;
const SHORT_LINES: usize = 100;
const SHORT_LINE: usize = 20;
const SAMPLES: usize = 20;

pub fn run() {
    let (space, mut repository) = (Space::new(), repository());
    let semaphore = |name: &str| json!({"semaphore": {"name": name}, "concurrency": 10});
    let load = Template::new(&space, "load", json!({}));
    let on_load = json!({"dependsOn": [{"job": "load", "parameters": {"n": "params.n"}}]});
    let mut lines = vec![(Template::new(&space, "dependent", on_load), LONG_LINE)];
    lines.push((Template::new(&space, "long", semaphore("one")), LONG_LINE + 1));
    let short = |index| {
        (Template::new(&space, &format!("short-{index}"), semaphore("many")), SHORT_LINE + usize::from(index == 0))
    };
    lines.extend((0..SHORT_LINES).map(short));
    lines.iter().for_each(|(template, length)| (0..*length).for_each(|number| template.start(number)));
    let waiting = 2 * LONG_LINE + SHORT_LINES * SHORT_LINE;
    let with_reason = |reason: &str| count(&space, "jobinstances", &format!("fieldSelector=status.reason={reason}"));
    while writes_during(Duration::from_secs(10)) > 0 {}
    assert_eq!(with_reason("Queued") + with_reason("WaitingForJob"), waiting);

    println!("\n| With {waiting} instances waiting | |\n|---|--:|");
    println!("| Writes of jobs, instances and pods in {} idle seconds | {} |", IDLE.as_secs(), writes_during(IDLE));
    let mut report = |what: &str, ending: &str, next: &str, prepare: &dyn Fn(usize, &mut Client)| {
        let mut times = Vec::from_iter((0..SAMPLES).map(|sample| {
            prepare(sample, &mut repository);
            turn(&space, &mut repository, ending, next)
        }));
        times.sort();
        let [median, longest] = [SAMPLES / 2, SAMPLES - 1].map(|index| times[index].as_millis());
        println!("| {what}, median and longest of {SAMPLES} | {median} ms, {longest} ms |");
    };
    report("From an end to the next pod of the same job", "long", "long", &|_, _| {});
    report("The same among jobs that share a semaphore", "short-%", "short-%", &|_, _| {});
    report("From a dependency's end to its dependent's pod", "load", "dependent", &|sample, repository| {
        complete(repository, &space, "job = 'dependent'");
        load.start(LONG_LINE - 1 - sample * 100);
        eventually("its execution", || active(repository, &space, "load"), |found| !found.is_empty());
    });
    println!("| Peak memory | {} MiB |", peak_memory());

    OPERATOR.scale(0);
    OPERATOR.scale(1);
    println!("| Writes in the {} seconds after a restart | {} |", IDLE.as_secs(), writes_during(IDLE));
    println!("| Peak memory after that | {} MiB |", peak_memory());
}

/// Completes the executions of the jobs that are like `ending`, and times the next pod of those like `next`.
fn turn(space: &Space, repository: &mut Client, ending: &str, next: &str) -> Duration {
    let before = active(repository, space, next);
    let repository = std::cell::RefCell::new(repository);
    let has_pod = || {
        let new = active(&mut repository.borrow_mut(), space, next).into_iter().find(|id| !before.contains(id));
        new.is_some_and(|id| count(space, "pods", &format!("labelSelector=tranche.dev/execution={id}")) == 1)
    };
    timed(
        || complete(&mut repository.borrow_mut(), space, &format!("job like '{ending}'")),
        Duration::from_millis(10),
        has_pod,
    )
}

fn active(repository: &mut Client, space: &Space, jobs: &str) -> Vec<String> {
    repository.sql(&format!(
        "select id from tranche_repository.executions where namespace = '{}' and job like '{jobs}' and end_time is null",
        space.name
    ))
}

struct Template<'a> {
    space: &'a Space,
    job: Value,
}

impl<'a> Template<'a> {
    fn new(space: &'a Space, name: &str, mut settings: Value) -> Self {
        settings["parameters"] = json!([{"name": "n", "type": "int"}]);
        let path = format!("/apis/tranche.dev/v1alpha1/namespaces/{}/batchjobs", space.name);
        Self { space, job: create(&path, &space.job(name, spec(settings))) }
    }

    /// Creates a JobInstance as the operator would, which saves the time of adopting it.
    fn start(&self, number: usize) {
        let Value::String(job) = &self.job["metadata"]["name"] else { unreachable!("a job has a name") };
        let parameters = BTreeMap::from([("n".to_owned(), number.to_string())]);
        let owner = json!({
            "apiVersion": self.job["apiVersion"], "kind": "BatchJob", "name": job, "uid": self.job["metadata"]["uid"],
            "controller": true,
        });
        let instance = json!({
            "apiVersion": self.job["apiVersion"], "kind": "JobInstance",
            "metadata": {"name": instance_name(job, &Parameters::key_of(&parameters), 1), "ownerReferences": [owner]},
            "spec": {"job": job, "parameters": parameters},
        });
        create(&format!("/apis/tranche.dev/v1alpha1/namespaces/{}/jobinstances", self.space.name), &instance);
    }
}
