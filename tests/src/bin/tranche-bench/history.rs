//! The query behind `kubectl tranche history` and the page's grid, for a job with a long history.

use std::{process::Command, time::Instant};

use serde_json::json;
use tranche_repository::{HistoryQuery, Repository};
use tranche_tests::{Page, Postgres, block_on, tranche_binary};

/// One instance for each minute. Every hundredth has failed, and the oldest in words of its own.
const INSTANCES: &str = "
    set search_path = tranche_repository;
    insert into instances (id, namespace, job, key, run, parameters, scheduled_time)
    select gen_random_uuid(), 'default', 'job', encode(sha256(at::bytea), 'hex'), 1,
        jsonb_build_object('at', at, 'region', 'eu'), at
    from generate_series(1, COUNT) n,
        to_char(timestamp '2026-01-01' + n * interval '1 minute', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"') at;
    analyze instances;
    insert into executions (
        id, namespace, job, instance_id, attempt, cause, request, spec, parameters, folder, phase, reason, message,
        start_time, end_time)
    select id, namespace, job, id, 1, 'Requested', 'null', '{}', parameters, '',
        case when n % 100 = 1 then 'Failed' else 'Completed' end, case when n % 100 = 1 then 'BadRecord' else 'Completed' end,
        case when n = 1 then 'step load: the needle' when n % 100 = 1 then repeat('step load: a bad line. ', 8) else '' end,
        now(), now()
    from (select *, row_number() over (order by scheduled_time) as n from instances) numbered;
    analyze";

/// Prints one table. `shrink` divides the number of instances.
pub fn run(runs: usize, shrink: u64) {
    let (count, postgres) = (100_000_u64.div_ceil(shrink), Postgres::start_with(&[]));
    let owner = Repository::new(postgres.url().parse().unwrap());
    block_on(owner.migrate()).unwrap();
    postgres.sql(&INSTANCES.replace("COUNT", &count.to_string()));
    // A tenant's queries pass row-level security.
    let login = block_on(owner.provision("default")).unwrap();
    let page = Page::start(Command::new(tranche_binary()).arg("ui").env("TRANCHE_REPOSITORY", login.expose_url()));
    let tenant = Repository::new(login);
    let cases = [
        ("The latest 50", json!({"limit": 50}), count),
        ("The latest 1,000", json!({}), count),
        ("The oldest page", json!({"limit": 50, "after": "2026-01-01T00:50:00Z_0"}), count),
        ("`--failed`", json!({"limit": 50, "needsAttention": true}), count.div_ceil(100)),
        ("One outcome", json!({"limit": 50, "outcomes": ["Failed"]}), count.div_ceil(100)),
        ("`-p` of the oldest", json!({"limit": 50, "parameters": {"at": "2026-01-01T00:01:00Z"}}), 1),
        ("`--search` for the oldest", json!({"limit": 50, "text": "Needle"}), 1),
    ];
    println!("\n| History of {count} instances | Milliseconds |\n|---|--:|");
    for (name, query, total) in cases {
        let query: HistoryQuery = serde_json::from_value(query).unwrap();
        print_median(name, runs, || {
            let page = block_on(tenant.job_history("default", "job", &query)).unwrap();
            assert_eq!((page.total, page.entries.is_empty()), (total, false), "{name}");
        });
    }
    let ask = |topic: &str| page.api(&format!("{topic}?namespace=default&job=job")).1["data"].take();
    print_median("The web UI's grid, with all of them in it", runs, || {
        let days = ask("days");
        assert_eq!(days["groups"].as_array().unwrap().iter().filter_map(|it| it["count"].as_u64()).sum::<u64>(), count);
    });
    print_median("The web UI's history", runs, || assert_eq!(ask("history")["total"], count));
    print_median("The web UI's list of jobs", runs, || {
        assert_eq!(ask("jobs")[0]["attentionCount"], count.div_ceil(100))
    });
}

fn print_median(name: &str, runs: usize, ask: impl Fn()) {
    let time = |_| {
        let start = Instant::now();
        ask();
        start.elapsed()
    };
    let mut times: Vec<_> = (0..runs).map(time).collect();
    times.sort();
    println!("| {name} | {} |", times[runs / 2].as_millis());
}
