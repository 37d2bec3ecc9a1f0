//! A fortnight on call. After each incident, every place that a tenant looks in tells the same story.

use std::collections::BTreeSet;

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde_json::{Value, json};
use tranche_tests::{
    Page, Process, Webhook,
    cluster::{OPERATOR, Plugin, Space, eventually, name},
};

use super::chart::metrics;

const LATE: usize = 0;
const HOLIDAY: usize = 3;
const BAD: usize = 5;
const STOPPED: usize = 8;
/// The days that are run again, with the holiday between them.
const RANGE: [usize; 2] = [2, 4];

struct OnCall {
    space: Space,
    tenant: Plugin,
    page: Page,
    webhook: Webhook,
    days: Vec<String>,
}

/// A day that has not simply completed, with its outcome and its reason.
type Unusual = (usize, &'static str, &'static str);

impl OnCall {
    /// Each file has three rows, whose amounts tell its day and its version.
    fn deliver(&self, day: usize, version: usize) {
        let rows: String = (1..=3).map(|id| format!("{id},{}\n", 1000 * version + day)).collect();
        self.space.write(&format!("{}.csv", self.days[day]), format!("id,amount\n{rows}"));
    }

    /// Runs a shell line with the tenant's rights.
    #[track_caller]
    fn shell(&self, line: &str) -> String {
        Process::start(self.tenant.program("sh").args(["-c", line])).wait().exits(0).stdout
    }

    /// Waits until all agree that these days are unusual, that these are late, and that all others have completed.
    #[track_caller]
    fn agree(&self, phase: &str, unusual: &[Unusual], late: &[usize], told: &[(&str, usize)]) {
        let of_day = |day: usize| match unusual.iter().find(|it| it.0 == day) {
            Some(&(_, outcome, reason)) => (outcome, reason),
            None if day == HOLIDAY => ("PassedOver", "Holiday"),
            None => ("Completed", "Completed"),
        };
        let is_open = |day: &usize| matches!(of_day(*day).0, "Failed" | "Stopped") || late.contains(day);
        let open: Vec<_> = (0..14).filter(is_open).collect();
        let count = |outcome| unusual.iter().filter(|it| it.1 == outcome).count();
        let outcomes: Vec<_> = (0..14).map(|day| json!([self.days[day], of_day(day).0, late.contains(&day)])).collect();
        let attention: BTreeSet<_> = open.iter().map(|&day| format!("{} {}", self.days[day], of_day(day).1)).collect();
        let told: BTreeSet<_> = told.iter().map(|&(event, day)| format!("{event} {}", self.days[day])).collect();
        let expected = json!({
            "get": [phase, open.len().to_string()],
            "describe": attention,
            "history": outcomes,
            "history --failed": attention,
            "metrics": [phase, count("Failed"), count("Stopped"), late.len()],
            "notifications": told,
            "page": {"phase": phase, "days": outcomes},
        });
        let see = || {
            json!({
                "get": self.shell("kubectl get batchjob import --no-headers").split_whitespace().collect::<Vec<_>>()[1..3],
                "describe": self.described(),
                "history": latest_runs(&self.tenant.run("history import -o json").json()),
                "history --failed": self.failed(),
                "metrics": self.scraped(),
                "notifications": self.told(),
                "page": self.on_page(),
            })
        };
        let differences = || {
            let seen = see();
            let differs = |(place, wanted): (&String, &Value)| {
                (seen[place] != *wanted).then(|| format!("{place} has {} and not {wanted}", seen[place]))
            };
            expected.as_object().unwrap().iter().filter_map(differs).collect::<Vec<_>>()
        };
        // The one cheap look spares the others while the runners are still at work.
        let outcomes = || latest_runs(&self.tenant.run("history import -o json").json());
        eventually("the days' outcomes", outcomes, |seen| *seen == expected["history"]);
        eventually("all to agree", differences, Vec::is_empty);
    }

    /// The day and the reason of each entry under `Attention:`.
    fn described(&self) -> BTreeSet<String> {
        let text = self.shell("kubectl describe batchjob import --show-events=false");
        let section = text.lines().skip_while(|line| *line != "  Attention:").skip(1);
        let lines: Vec<_> = section.take_while(|line| line.starts_with("    ")).collect();
        let values = |label| lines.iter().filter_map(move |line| Some(line.trim().strip_prefix(label)?.trim()));
        values("Day:").zip(values("Reason:")).map(|(day, reason)| format!("{day} {reason}")).collect()
    }

    fn failed(&self) -> BTreeSet<String> {
        let lines = self.tenant.run("history import --failed -o json").json();
        lines
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", text(&it["parameters"]["day"]), text(&it["reason"])))
            .collect()
    }

    /// The phase, and how many instances are failed, stopped and late.
    fn scraped(&self) -> Value {
        let lines = metrics(&self.space, "import");
        let sum = |start: &str| -> u64 {
            let samples = lines.iter().filter(|line| line.starts_with(start));
            samples.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
        };
        let phase = lines.iter().find_map(|line| line.strip_prefix("tranche_job_phase{,phase=\"")?.split('"').next());
        let stopped = sum("tranche_job_instances{,phase=\"Stopped\"");
        json!([phase, sum("tranche_job_failed_instances"), stopped, sum("tranche_job_late_instances")])
    }

    /// A notification may be sent twice, but only under one id.
    fn told(&self) -> Vec<String> {
        let (mut ids, taken) = (BTreeSet::new(), self.webhook.taken());
        let distinct = taken.iter().filter(|it| ids.insert(it["id"].to_string()));
        let mut told: Vec<_> =
            distinct.map(|it| format!("{} {}", text(&it["event"]), text(&it["parameters"]["day"]))).collect();
        told.sort();
        told
    }

    fn on_page(&self) -> Value {
        let data =
            |topic: &str| self.page.api(&format!("{topic}?namespace={}&job=import", self.space.name)).1["data"].take();
        let (jobs, history) = (data("jobs"), data("history"));
        let job = jobs.as_array().into_iter().flatten().find(|job| job["name"] == "import");
        json!({"phase": job.map(|job| &job["summary"]["phase"]), "days": latest_runs(&history["entries"])})
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// For each day, the outcome of its latest run, and whether that is open and late.
fn latest_runs(entries: &Value) -> Value {
    let mut entries: Vec<_> = entries.as_array().into_iter().flatten().filter(|it| it["isRedone"] != true).collect();
    entries.sort_by_key(|it| text(&it["parameters"]["day"]));
    let is_late = |it: &Value| it["lateSeconds"].is_number() && it["outcome"] != "Completed";
    entries.iter().map(|it| json!([it["parameters"]["day"], it["outcome"], is_late(it)])).collect()
}

#[test]
fn no_day_fails_stalls_or_goes_missing_unseen() {
    let space = Space::new();
    let (webhook, _relay) = Webhook::for_pods(&space);
    space.sql("create table trades (day date, id int, amount int); create table reports (day date, amount int)");
    // The last time was half a day ago, so none falls within the test.
    let first = Timestamp::now().to_zoned(TimeZone::UTC) - (13 * 24 + 12).hours();
    let days: Vec<_> = (0..14).map(|day| (first.date() + day.days()).to_string()).collect();
    let tenant = Plugin::new(&space, "edit");
    let page = Page::start(&mut tenant.kubectl(&["tranche", "ui"]));
    let it = OnCall { space, tenant, page, webhook, days };
    let OnCall { space, tenant, days, .. } = &it;
    (0..14).filter(|day| ![LATE, HOLIDAY, STOPPED].contains(day)).for_each(|day| it.deliver(day, 1));
    space.write(&format!("{}.csv", days[BAD]), "id,amount\n1,5\n2,five\n");

    let (day, path) = (json!([{"name": "day", "type": "date"}]), "$(params.day).csv");
    let writer = json!({"postgres": {"table": "trades", "replace": {"where": {"day": "params.day"}}}});
    let import = json!({
        "parameters": day,
        // Only the first day is that old.
        "schedule": {"cron": format!("0 {} * * *", first.hour()), "parameter": "day", "since": days[0],
            "except": [days[HOLIDAY]], "dueWithin": "312h"},
        "concurrency": 5,
        "historyLimit": 3,
        "notify": [{"events": ["Failed", "Late", "Stopped", "Recovered"], "webhook": {"secretKeyRef": {"name": "chat", "key": "url"}}}],
        "steps": [
            {"name": "arrive", "wait": {"path": path}},
            {"name": "load", "reader": {"file": {"path": path, "delimited": {}}}, "writers": [writer]},
        ],
    });
    let weekday = (first.date() + (BAD as i64).days()).weekday().to_sunday_zero_offset();
    let query = "insert into reports select $1::date, sum(amount) from trades where day = $1::date";
    let report = json!({
        "parameters": day,
        "schedule": {"cron": format!("0 {} * * {weekday}", first.hour()), "parameter": "day", "since": days[0]},
        "dependsOn": [{"job": "import", "parameters": {"day": "params.day"}}],
        "steps": [{"name": "sum", "sql": {"query": query, "args": ["params.day"]}}],
    });
    space.write("jobs.json", format!("{}{}", space.job("import", import), space.job("report", report)));
    it.shell(&format!("kubectl apply -f {}", space.folder().join("jobs.json").display()));

    // A holiday, a file that is late, a bad file, and a day that waits for its file but is not due yet.
    let (waiting, bad) = ((LATE, "Running", "Running"), (BAD, "Failed", "BadRecord"));
    let mut told = vec![("Late", LATE), ("Failed", BAD)];
    it.agree("Failed", &[waiting, bad, (STOPPED, "Running", "Running")], &[LATE], &told);
    let waits_for_import = || {
        let blocked = |text: &String| {
            text.split("\n\n")
                .any(|part| part.starts_with(&format!("day={}: Pending", days[BAD])) && part.contains("import"))
        };
        eventually("the report to wait", || tenant.run("history report").stdout, blocked);
    };
    waits_for_import();

    // A stopped day.
    tenant.run(&format!("stop import -p day={} --wait", days[STOPPED])).exits(0);
    let stopped = (STOPPED, "Stopped", "Suspended");
    told.push(("Stopped", STOPPED));
    it.agree("Failed", &[waiting, bad, stopped], &[LATE], &told);

    // The JobInstances of the failed, the stopped and the waiting day are deleted, and the operator is killed.
    let unfinished = || {
        let is_unfinished = |it: &Value| matches!(text(&it["status"]["phase"]), "Failed" | "Stopped" | "Pending");
        space.list("jobinstances").into_iter().filter(is_unfinished).collect::<Vec<_>>()
    };
    let doomed = eventually("three unfinished days", unfinished, |all| all.len() == 3);
    it.shell(&format!(
        "kubectl delete jobinstances --wait=false {}",
        doomed.iter().map(name).collect::<Vec<_>>().join(" ")
    ));
    OPERATOR.kill();
    let is_new = |it: &Value| doomed.iter().all(|old| old["metadata"]["uid"] != it["metadata"]["uid"]);
    eventually("them to come back", unfinished, |all| all.len() == 3 && all.iter().all(is_new));
    it.agree("Failed", &[waiting, bad, stopped], &[LATE], &told);
    waits_for_import();

    // The alerts' one command has the day, the cause, and a line that resumes it.
    let advice = tenant.run(&format!("history import -n {} --failed", space.name)).exits(0).stdout;
    let says = [
        format!("day={}: Failed, BadRecord", days[BAD]),
        format!("{}.csv", days[BAD]),
        "Detail: five".into(),
        "Remedy:".into(),
    ];
    assert!(says.iter().all(|words| advice.contains(words)), "{advice}");
    let resumes: Vec<_> = advice.lines().filter_map(|line| line.strip_prefix("  Resume:")).collect();
    let [resume_bad, resume_stopped] = resumes[..] else { panic!("{advice}") };

    // The late file comes, and the bad one is corrected.
    [LATE, BAD].into_iter().for_each(|day| it.deliver(day, 1));
    it.shell(resume_bad);
    told.extend([("Recovered", LATE), ("Recovered", BAD)]);
    it.agree("Stopped", &[stopped], &[], &told);
    tenant.run("watch import").exits(3).says(&days[STOPPED]);

    // The stopped day is resumed, and a range with new files is run again.
    it.deliver(STOPPED, 1);
    it.shell(resume_stopped);
    RANGE.into_iter().for_each(|day| it.deliver(day, 2));
    let range = format!("start import --from {} --to {}", days[RANGE[0]], days[RANGE[1]]);
    let plan = tenant.run(&format!("{range} --dry-run")).exits(0).stdout;
    assert_eq!((plan.lines().count(), plan.matches("leave: Completed").count()), (3, 2), "{plan}");
    tenant.run(&format!("{range} --again --watch")).exits(0);
    it.agree("Completed", &[], &[], &told);
    space.wait("report", json!({"phase": "Completed", "attentionCount": 0}));

    let amount = |day: usize| 1000 * (1 + usize::from(RANGE.contains(&day))) + day;
    let loaded = (0..14).filter(|&day| day != HOLIDAY);
    let rows: Vec<_> =
        loaded.flat_map(|day| (1..=3).map(move |id| format!("{}|{id}|{}", days[day], amount(day)))).collect();
    assert_eq!(space.sql("select * from trades order by day, id"), rows);
    assert_eq!(
        space.sql("select * from reports order by day"),
        [BAD, BAD + 7].map(|day| format!("{}|{}", days[day], 3 * amount(day)))
    );
    let late = tenant.run(&format!("history import -p day={} -o json", days[LATE])).json();
    assert!(late[0]["lateSeconds"].as_f64() > Some(12.0 * 3600.0), "{late}");
    // Thirteen days, the restarts of two, and two more runs: neither a deletion nor the kill has launched anything.
    assert_eq!(space.executions("import").len(), 17);
}
