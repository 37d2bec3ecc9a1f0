//! The decisions of the commands, as tables.

use std::collections::BTreeMap;

use clap::CommandFactory;
use jiff::Timestamp;
use serde_json::{Value, json};
use tranche_crds::{
    BatchJobSpec, Identity, Job, JobInstanceSpec, JobStatus, Phase, Phase::*, WaitKind, WaitingFor,
    names::parse_pod_name, read_spec,
};

use crate::{
    Cli, Result,
    decide::{self, Action, Verb},
    follow::{is_up_to_date, status_of},
    selection::{Instance, Selection, Selector},
    watch::{follows_job_status, next_to_watch},
};

/// A template, unless `day` gets a value.
fn spec(mut settings: Value, day: Option<&str>) -> BatchJobSpec {
    settings["steps"] = json!([{"name": "a", "sql": {"query": "select 1"}}]);
    settings["parameters"] =
        json!([{"name": "day", "type": "int", "value": day}, {"name": "by", "value": "ops", "identifying": false}]);
    read_spec(settings).unwrap()
}

fn template(instances: &[(u32, u32, Phase)], selector: &str) -> Selection {
    selection(spec(json!({}), None), instances, selector)
}

/// Each instance is a day, a run and a phase, and is named `dDAYrRUN`. The choice is `NAME=VALUE`, `run=N` or a name.
fn selection(spec: BatchJobSpec, instances: &[(u32, u32, Phase)], selector: &str) -> Selection {
    let instance = |(age, &(day, run, phase)): (usize, &(u32, u32, Phase))| {
        let parameters = BTreeMap::from([("day".to_owned(), day.to_string())]);
        let key = Job::new(spec.clone(), &parameters).unwrap().parameters.key();
        let executions = json!([{"attempt": 1, "phase": phase, "startTime": "2027-01-01T00:00:00Z"}]);
        let status: JobStatus = serde_json::from_value(json!({"phase": phase, "executions": executions})).unwrap();
        Instance {
            name: format!("d{day}r{run}"),
            created: Timestamp::from_second(age as i64).unwrap(),
            status: JobStatus { identity: Some(Identity { parameters: parameters.clone(), key }), ..status },
            spec: JobInstanceSpec { job: "job".to_owned(), parameters, run: Some(run), ..JobInstanceSpec::default() },
        }
    };
    let instances: Vec<_> = instances.iter().enumerate().map(instance).collect();
    let named = instances.iter().find(|instance| instance.name == selector).cloned();
    let pairs = selector.split(' ').filter_map(|word| word.split_once('='));
    let mut parameters: BTreeMap<_, _> = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    let run = parameters.remove("run").map(|run| run.parse().unwrap());
    let selector = Selector { parameters, run, instance: None };
    Selection::new("job".to_owned(), Some(Ok(spec)), JobStatus::default(), instances, named, selector)
}

fn shown(actions: Result<Vec<Action<'_>>>) -> String {
    let show = |action| match action {
        Action::Create { spec, .. } => {
            format!("create {} run {}", json!(spec.parameters), spec.run.unwrap()).replace('"', "")
        }
        Action::Edit(instance, verb) => format!("{} {}", verb.name(), instance.name),
        Action::Done(_) => "done".to_owned(),
        Action::Leave(_, refusal) => format!("{} {}", refusal.code, refusal.reason),
    };
    match actions {
        Ok(actions) => actions.into_iter().map(show).collect::<Vec<_>>().join(", "),
        Err(error) => format!("{}: {error}", error.exit_code()),
    }
}

fn start(selection: &Selection, after: Option<u32>) -> String {
    shown(selection.launch().and_then(|job| Ok(vec![decide::start(selection, &job, after)?])))
}

fn control(selection: &Selection, verb: Verb) -> String {
    shown(decide::control(selection, verb, false))
}

#[test]
fn a_person_need_not_wait_for_an_automatic_restart_but_cannot_jump_a_line() {
    for (kind, expected) in [(WaitKind::Restart, "restart d1r1"), (WaitKind::Semaphore, "4 AlreadyRunning")] {
        let mut selection = template(&[(1, 1, Pending), (2, 1, Completed)], "");
        selection.instances[0].status.summary.waiting_for = vec![WaitingFor::new(kind, None)];
        assert_eq!(control(&selection, Verb::Restart), expected);
    }
}

#[test]
fn the_command_line_is_well_formed() {
    Cli::command().debug_assert();
}

#[test]
fn each_command_acts_on_an_instance_or_says_why_not() {
    let cases = [
        (Pending, ["4 AlreadyRunning", "4 AlreadyRunning", "stop d1r1", "abandon d1r1"]),
        (Running, ["4 AlreadyRunning", "4 AlreadyRunning", "stop d1r1", "4 AlreadyRunning"]),
        (Stopping, ["4 AlreadyRunning", "4 AlreadyRunning", "stop d1r1", "abandon d1r1"]),
        (Stopped, ["restart d1r1", "restart d1r1", "0 NotRunning", "abandon d1r1"]),
        (Failed, ["restart d1r1", "restart d1r1", "0 NotRunning", "abandon d1r1"]),
        (Completed, ["0 Completed", "2 AlreadyCompleted", "0 NotRunning", "2 AlreadyCompleted"]),
        (Abandoned, ["1 NotRestartable", "1 NotRestartable", "0 NotRunning", "0 Abandoned"]),
    ];
    for (phase, expected) in cases {
        let plain = selection(spec(json!({}), Some("1")), &[(1, 1, phase), (2, 1, Failed)], "");
        for it in [plain, template(&[(1, 1, phase), (2, 1, Failed)], "day=01")] {
            let done =
                [start(&it, None), control(&it, Verb::Restart), control(&it, Verb::Stop), control(&it, Verb::Abandon)];
            assert_eq!(done, expected, "{phase}");
        }
    }
}

#[test]
fn start_finds_the_run_and_checks_the_parameters() {
    let cases: [(&[_], _, _, _); 14] = [
        (&[], "day=1", None, "create {day:1} run 1"),
        (&[], "day=1 by=me", Some(0), "create {by:me,day:1} run 1"),
        (&[(1, 1, Completed)], "day=1", Some(1), "create {day:1} run 2"),
        (&[(1, 1, Abandoned)], "day=1", Some(7), "create {day:1} run 8"),
        (&[(1, 1, Failed)], "day=1", Some(1), "1 OtherRunUnfinished"),
        (&[(1, 1, Stopped)], "day=1 run=2", None, "1 OtherRunUnfinished"),
        (&[(1, 1, Running)], "day=1", Some(1), "4 AlreadyRunning"),
        (&[(1, 1, Running)], "day=2", None, "create {day:2} run 1"),
        (&[(1, 1, Completed), (1, 2, Failed)], "day=1", None, "restart d1r2"),
        (&[(1, 1, Completed)], "day=1 run=5", None, "create {day:1} run 5"),
        (&[(1, 1, Failed)], "day=1 by=me", None, "2: this would restart d1r1, whose `by` is `ops`"),
        (&[], "", None, "2: parameter `day` has no value"),
        (&[], "day=soon", None, "2: spec.parameters[0] (day)"),
        (&[], "dya=1", None, "2: the job has no parameter `dya`"),
    ];
    for (instances, selector, after, expected) in cases {
        let done = start(&template(instances, selector), after);
        assert!(done.starts_with(expected), "{instances:?} {selector}: {done}");
    }
}

#[test]
fn what_the_job_forbids_is_refused_before_anything_is_written() {
    let with = |settings, selector| selection(spec(settings, None), &[(1, 1, Failed)], selector);
    assert_eq!(control(&with(json!({"restartable": false}), ""), Verb::Restart), "1 NotRestartable");
    assert_eq!(start(&with(json!({"restartable": false}), "day=1"), Some(1)), "create {day:1} run 2");
    assert_eq!(control(&with(json!({"suspend": true}), ""), Verb::Restart), "3 Suspended");
    assert_eq!(start(&with(json!({"suspend": true}), "day=2"), None), "3 Suspended");
    let invalid = Selection { spec: Some(Err("it has no step".to_owned())), ..with(json!({}), "") };
    assert_eq!(control(&invalid, Verb::Restart), "2: the job job is invalid: it has no step");
    assert_eq!(control(&invalid, Verb::Abandon), "abandon d1r1");
}

#[test]
fn one_of_several_instances_is_never_guessed() {
    let week = [(1, 1, Failed), (2, 1, Completed), (3, 1, Stopped), (4, 1, Running)];
    let refusal = control(&template(&week, ""), Verb::Abandon);
    assert!(refusal.starts_with("2: there are 2 instances") && refusal.contains("day=3"), "{refusal}");
    assert_eq!(control(&template(&week, ""), Verb::Stop), "stop d4r1");
    assert_eq!(control(&template(&week, "d3r1"), Verb::Restart), "restart d3r1");
    assert_eq!(shown(decide::control(&template(&week, ""), Verb::Restart, true)), "restart d1r1, restart d3r1");
    assert!(control(&template(&week, "day=9"), Verb::Restart).starts_with("2: the job job has no such instance"));
}

#[test]
fn a_run_that_a_later_one_has_replaced_restarts_only_by_name() {
    let runs = [(1, 1, Failed), (1, 2, Completed)];
    assert_eq!(control(&template(&runs, "day=1"), Verb::Restart), "2 AlreadyCompleted");
    assert_eq!(shown(decide::control(&template(&runs, ""), Verb::Restart, true)), "");
    assert_eq!(control(&template(&runs, "run=1"), Verb::Restart), "restart d1r1");
    assert_eq!(control(&template(&runs, ""), Verb::Abandon), "abandon d1r1");
}

#[test]
fn a_second_jobinstance_of_the_same_work_stands_for_the_first() {
    let Selection { job, spec, status, instances, .. } = template(&[(1, 1, Failed)], "");
    let duplicate = Instance { name: "a-twin".to_owned(), created: Timestamp::MAX, ..instances[0].clone() };
    let selection = Selection::new(job, spec, status, instances, Some(duplicate), Selector::default());
    assert_eq!(control(&selection, Verb::Restart), "restart d1r1");
}

#[test]
fn the_instance_to_look_at_is_the_running_one_then_the_next_then_the_last() {
    for (phases, expected) in [
        ([Pending, Running, Completed], "d2r1"),
        ([Completed, Pending, Pending], "d2r1"),
        ([Completed, Failed, Completed], "d3r1"),
    ] {
        let selection = template(&[(1, 1, phases[0]), (2, 1, phases[1]), (3, 1, phases[2])], "");
        assert_eq!(selection.current().unwrap().name, expected);
        assert!(!follows_job_status(&selection).unwrap());
    }
    for (runs, is_the_job) in [(&[][..], true), (&[(1, 1, Failed)], true), (&[(1, 1, Failed), (1, 2, Running)], false)]
    {
        let mut plain = selection(spec(json!({}), Some("1")), runs, "");
        plain.status.instance = Some("d1r1".to_owned());
        assert_eq!(follows_job_status(&plain).unwrap(), is_the_job, "{runs:?}");
    }
}

#[test]
fn a_status_from_before_an_edit_or_an_unchanged_apply_is_no_answer() {
    const APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    for (applied, generation, phase, reason, expected) in [
        ("{} ", 1, Failed, "BadRecord", true),
        ("{} ", 2, Failed, "BadRecord", false),
        ("{}", 1, Failed, "BadRecord", false),
        ("{}", 1, Failed, "NotRestartable", true),
        ("{}", 1, Pending, "Starting", true),
    ] {
        let fields = json!({"f:metadata": {"f:annotations": {format!("f:{APPLIED}"): {}}}});
        let object = serde_json::from_value(json!({
            "metadata": {
                "generation": generation,
                "annotations": {APPLIED: applied, "tranche.dev/restart-armed": uuid::Uuid::nil()},
                "managedFields": [{"manager": "kubectl-client-side-apply", "fieldsV1": fields}],
            },
            "spec": spec(json!({}), Some("1")),
            "status": {"observedGeneration": 1, "phase": phase, "reason": reason},
        }));
        let object = object.unwrap();
        assert_eq!(is_up_to_date(&object, &status_of(&object).unwrap()), expected, "{applied:?} {generation} {reason}");
    }
}

#[test]
fn a_status_that_cannot_be_read_is_an_error_and_not_a_job_that_is_pending() {
    let read =
        |status| status_of(&serde_json::from_value(json!({"metadata": {"name": "job"}, "status": status})).unwrap());
    assert_eq!(read(Value::Null).unwrap(), JobStatus::default());
    let error = read(json!({"phase": "Late"})).unwrap_err().to_string();
    assert!(error.starts_with("cannot read the status of job: unknown variant `Late`"), "{error}");
}

#[test]
fn a_pods_name_gives_its_attempt_and_its_worker() {
    assert_eq!(parse_pod_name("job-2", "job-2-13-0a1b2c3d"), Some((13, None)));
    assert_eq!(parse_pod_name("job-2", "job-2-1-0a1b2c3d-w0-1"), Some((1, Some("w0-1"))));
    assert_eq!(parse_pod_name("job", "other-1-0a1b2c3d"), None);
}

#[test]
fn watching_a_template_goes_through_the_work_that_it_had_and_no_later() {
    let mut backfill = template(&[(1, 1, Failed), (2, 1, Completed), (3, 1, Pending), (4, 1, Pending)], "");
    let next = |selection: &Selection, started| {
        next_to_watch(selection, Timestamp::from_second(started).unwrap()).map(|it| it.name.clone())
    };
    assert_eq!((next(&backfill, 1), next(&backfill, 3)), (None, Some("d3r1".to_owned())));
    backfill.instances[2].status.summary.reason = "HeldBack".to_owned();
    assert_eq!(next(&backfill, 2), None);
}
