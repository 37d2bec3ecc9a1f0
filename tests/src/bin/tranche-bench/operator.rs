//! The operator on a real API server. Two cores cannot run a thousand pods, so these ask for a node that is not there,
//! and the benchmark makes the runners' calls to the repository itself.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use tranche_tests::{
    Client,
    cluster::{OPERATOR, SYSTEM, Space, create, eventually, get, kubectl, list, name, on_node},
};

const JOBS: usize = 1_000;
const SAMPLES: usize = 100;
const APPLIERS: usize = 8;
pub const IDLE: Duration = Duration::from_secs(20);

pub fn run() {
    // These pods never connect to the repository.
    kubectl(&["-n", SYSTEM, "set", "env", "deploy/tranche-operator", &format!("TRANCHE_MAX_RUNNING={}", 2 * JOBS)], "")
        .exits(0);
    kubectl(&["-n", SYSTEM, "rollout", "status", "deploy/tranche-operator"], "").exits(0);
    OPERATOR.scale(1);
    let (space, mut repository) = (Space::new(), repository());
    space.url();
    println!("\n| The operator | |\n|---|--:|");
    one_at_a_time(&space, &mut repository);
    all_at_once(&Space::new(), &mut repository);
}

fn one_at_a_time(space: &Space, repository: &mut Client) {
    let (mut to_pod, mut to_status) = (Vec::new(), Vec::new());
    for index in 0..SAMPLES {
        let name = format!("single-{index}");
        let pods =
            format!("/api/v1/namespaces/{}/pods?labelSelector=tranche.dev/job={name}&resourceVersion=0", space.name);
        to_pod.push(timed(|| apply(space, &name), Duration::from_millis(5), || !list(&pods).is_empty()));
        let is_completed = || count_completed(space, &format!("fieldSelector=metadata.name={name}")) == 1;
        to_status.push(timed(
            || complete(repository, space, &format!("job = '{name}'")),
            Duration::from_millis(5),
            is_completed,
        ));
    }
    for (what, mut times) in [("Apply to pod created", to_pod), ("Last commit to status", to_status)] {
        times.sort();
        let [median, p99] = [50, 99].map(|percent| times[(SAMPLES * percent).div_ceil(100) - 1].as_millis());
        println!("| {what}, median and p99 of {SAMPLES} | {median} ms, {p99} ms |");
    }
}

fn all_at_once(space: &Space, repository: &mut Client) {
    let apply_all = || {
        std::thread::scope(|scope| {
            for first in 0..APPLIERS {
                scope.spawn(move || {
                    (first..JOBS).step_by(APPLIERS).for_each(|index| apply(space, &format!("job-{index}")))
                });
            }
        });
    };
    // Listing them all would take the API server's time from the operator.
    let pods = || {
        let first = get(&format!("/api/v1/namespaces/{}/pods?limit=1", space.name));
        first["metadata"]["remainingItemCount"].as_u64().unwrap_or(0) as usize + 1
    };
    println!(
        "| {JOBS} jobs, from the first apply to the last pod | {:.1} s |",
        timed(apply_all, Duration::from_millis(250), || pods() == JOBS).as_secs_f64()
    );

    complete(repository, space, "right(job, 1) <> '0'");
    eventually("most jobs to complete", || count_completed(space, ""), |&count| count == JOBS - JOBS / 10);
    eventually("the operator to come to rest", || writes_during(Duration::from_secs(12)), |&writes| writes == 0);
    let mut transactions = || -> u64 {
        repository.sql("select xact_commit from pg_stat_database where datname = current_database()")[0]
            .parse()
            .unwrap()
    };
    let (before, writes) = (transactions(), writes_during(IDLE));
    println!("| Writes of jobs, instances and pods in {} idle seconds | {writes} |", IDLE.as_secs());
    println!("| Transactions on the repository in that time | {} |", transactions() - before);
    let metrics = format!("/api/v1/namespaces/{SYSTEM}/pods/{}:8080/proxy/metrics", name(&OPERATOR.pods()[0]));
    let scrape = || assert!(lines(&["get", "--raw", &metrics]) > 3 * JOBS);
    println!("| A scrape of the metrics, through kubectl | {} ms |", timed(scrape, IDLE, || true).as_millis());
    println!("| Peak memory | {} MiB |", peak_memory());

    OPERATOR.scale(0);
    complete(repository, space, "true");
    let caught_up = std::thread::scope(|scope| {
        scope.spawn(|| OPERATOR.scale(1));
        let completed = || count(space, "batchjobs", "labelSelector=tenth&fieldSelector=status.phase=Completed");
        timed(|| {}, Duration::from_millis(250), || completed() == JOBS / 10);
        Timestamp::now()
    });
    let started: Timestamp = OPERATOR.log().split_whitespace().next().unwrap().parse().unwrap();
    let back = caught_up.duration_since(started).as_secs_f64();
    println!(
        "| From its first log line after a restart until it shows {} jobs that ended meanwhile | {back:.1} s |",
        JOBS / 10
    );
    println!("| Peak memory after that | {} MiB |", peak_memory());
}

/// A spec with these settings, whose pod gets no node.
pub fn spec(mut settings: Value) -> Value {
    settings["steps"] = json!([{"name": "a", "sql": {"query": "select"}}]);
    settings["pod"] = json!({"nodeSelector": {"no": "node"}});
    settings
}

fn apply(space: &Space, name: &str) {
    let mut job = space.job(name, spec(json!({})));
    if name.ends_with('0') {
        job["metadata"]["labels"] = json!({"tenth": ""});
    }
    create(&format!("/apis/tranche.dev/v1alpha1/namespaces/{}/batchjobs", space.name), &job);
}

/// Does what the runners of these pending executions would.
pub fn complete(repository: &mut Client, space: &Space, condition: &str) {
    let ending = json!({"phase": "Completed", "reason": "Completed", "message": "", "lost": false});
    repository.sql(&format!(
        "set search_path = tranche_repository;
        select heartbeat(id, 'bench', null), end_execution(id, 'bench', '{ending}') from executions
        where namespace = '{}' and end_time is null and {condition}",
        space.name
    ));
}

fn count_completed(space: &Space, query: &str) -> usize {
    let jobs =
        list(&format!("/apis/tranche.dev/v1alpha1/namespaces/{}/batchjobs?resourceVersion=0&{query}", space.name));
    jobs.iter().filter(|job| job["status"]["phase"] == "Completed").count()
}

/// How many objects of a kind a query selects, by the API server's cache.
pub fn count(space: &Space, kind: &str, query: &str) -> usize {
    let group = if kind == "pods" { "api/v1" } else { "apis/tranche.dev/v1alpha1" };
    list(&format!("/{group}/namespaces/{}/{kind}?resourceVersion=0&{query}", space.name)).len()
}

pub fn timed(start: impl FnOnce(), interval: Duration, mut is_done: impl FnMut() -> bool) -> Duration {
    let started = Instant::now();
    start();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(300), "the operator did not get there");
        std::thread::sleep(interval);
    }
    started.elapsed()
}

fn lines(arguments: &[&str]) -> usize {
    kubectl(arguments, "").exits(0).stdout.lines().count()
}

/// By the API server's own count. Pods' statuses are the scheduler's.
pub fn writes_during(time: Duration) -> u64 {
    let is_ours = |line: &&str| {
        let has =
            |label: &str, values: &[&str]| values.iter().any(|value| line.contains(&format!(",{label}=\"{value}\"")));
        line.starts_with("apiserver_request_total{")
            && has("verb", &["POST", "PUT", "PATCH", "APPLY", "DELETE"])
            && (has("resource", &["batchjobs", "jobinstances", "secrets"])
                || (has("resource", &["pods"]) && has("subresource", &[""])))
    };
    let count = || -> u64 {
        let metrics = kubectl(&["get", "--raw", "/metrics"], "").exits(0).stdout;
        metrics
            .lines()
            .filter(is_ours)
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() as u64)
            .sum()
    };
    let before = count();
    assert!(before > 0, "the metrics have another form");
    std::thread::sleep(time);
    count() - before
}

pub fn peak_memory() -> u64 {
    let status = on_node(&["sh", "-c", "grep VmHWM /proc/$(pidof tranche-operator)/status"]).exits(0).stdout;
    status.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap().div_ceil(1024)
}

pub fn repository() -> Client {
    let field = |object: &str, template: &str| {
        kubectl(&["-n", SYSTEM, "get", object, "-o", &format!("go-template={{{{{template}}}}}")], "").exits(0).stdout
    };
    let password = field("secret/tranche-postgresql", ".data.password | base64decode");
    let address = field("pod/tranche-postgresql-0", ".status.podIP");
    Client::connect(&format!("postgres://tranche:{password}@{address}/tranche")).unwrap()
}
