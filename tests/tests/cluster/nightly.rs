//! The example that has everything: a schedule with backfill, a late file, partitions on two pods, Python and branches.

use std::fs;

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde_json::{Value, json};
use tranche_tests::{
    checkout,
    cluster::{Space, eventually, python_image, signal},
};

const ROWS: u32 = 8_000;

/// Makes each partition wait after its first chunks, until the table `gate` has a row.
const GATE: &str = "
    create table payments (id bigint, account text, amount numeric(12, 2) check (amount > 0), fee numeric(12, 2), day date);
    create table gate ();
    create function wait_at_gate() returns trigger language plpgsql as $$ begin
        while new.id % 2000 = 1500 and not exists (select from gate) loop perform pg_sleep(0.05); end loop;
        return new;
    end $$;
    create trigger gate before insert on payments for each row execute function wait_at_gate()";

#[test]
fn three_nights_are_backfilled_exactly_although_a_worker_pod_is_killed() {
    let (space, example) = (Space::new(), checkout().join("examples/nightly"));
    // Half a day from now, so that no scheduled time falls within the test.
    let last = Timestamp::now().to_zoned(TimeZone::UTC) - 12.hours();
    let [busy, empty, late] = [2, 1, 0].map(|ago| (last.date() - ago.days()).to_string());
    let line = |id: u32| format!("{id:05},account {},{}\n", id % 3, if id % 1000 == 7 { "-10.00" } else { "100.00" });
    space.sql(GATE);
    space.write("fees.py", fs::read(example.join("fees.py")).unwrap());
    space.write(
        &format!("inbox/payments-{busy}.csv"),
        format!("id,account,amount\n{}", (1..=ROWS).map(line).collect::<String>()),
    );
    space.write(&format!("inbox/payments-{empty}.csv"), "id,account,amount\n");

    let manifest = example.join("job.yaml").display().to_string();
    let mut job = space.kubectl(&["create", "--dry-run=client", "-o", "json", "-f", &manifest]).exits(0).json();
    job["spec"]["schedule"]["cron"] = json!(format!("0 {} * * *", last.hour()));
    job["spec"]["schedule"]["since"] = json!(busy);
    job["spec"]["pod"]["image"] = json!(python_image());
    job["spec"]["pod"]["volumes"][0]["persistentVolumeClaim"]["claimName"] = json!("data");
    space.apply(&job);

    let partitions_begun = || space.sql("select count(distinct (id - 1) / 2000) from payments");
    eventually("both pods to commit in each of their partitions", partitions_begun, |begun| begun == &["4"]);
    let is_worker = |pod: &&Value| pod["spec"]["containers"][0].to_string().contains("--worker");
    let kill = || space.pods("nightly").iter().find(is_worker).is_some_and(|worker| signal(worker, "KILL"));
    eventually("the worker to be killed", kill, |&is_killed| is_killed);
    space.sql("insert into gate default values");

    space.wait("nightly", json!({"phase": "Running", "steps": [{"name": "arrive", "phase": "Running"}]}));
    eventually("two nights", || space.executions("nightly"), |all| all == &["Completed", "Completed", "Running"]);
    space.write(&format!("inbox/payments-{late}.csv"), "id,account,amount\n9001,account 9,4.00\n");
    eventually("the late night", || space.executions("nightly"), |all| all == &["Completed"; 3]);

    let loaded = space
        .sql("select day, count(*), count(distinct id), sum(amount), sum(fee) from payments group by 1 order by 1");
    assert_eq!(loaded, [format!("{busy}|7992|7992|799200.00|7992.00"), format!("{late}|1|1|4.00|0.10")]);
    assert_eq!(space.sql("table alerts order by 1"), [format!("{busy}|8 skipped"), format!("{empty}|no payments")]);
    assert_eq!(space.read(&format!("reports/{late}.csv")), "account,payments,amount,fees\naccount 9,1,4.00,0.10\n");
    assert_eq!(space.read(&format!("reports/{busy}.csv")).lines().count(), 4);
    assert_eq!(space.read("notifications.log"), format!("{busy} Completed\n{empty} Completed\n{late} Completed\n"));
    for day in [busy, empty, late] {
        assert!(space.read(&format!("archive/payments-{day}.csv")).starts_with("id,"));
    }
}
