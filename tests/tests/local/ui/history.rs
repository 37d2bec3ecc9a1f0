//! What the page says of a job with many instances.

use serde_json::{Value, json};
use tranche_tests::{Browser, Fixture, Inbox, Page};

use super::{FITS_WINDOW, MARKUP};

const DAILY: &str = "parameters: [{name: day, type: date}, {name: divisor, type: int, value: '1', identifying: false}]
steps: [{name: a, sql: {query: 'select 1 / $1::bigint', args: [params.divisor]}}]";

fn data(page: &Page, topic: &str, more: &str) -> Value {
    let (status, mut body) = page.api(&format!("{topic}?namespace=default&job=job&{more}"));
    assert_eq!(status, 200, "{body}");
    body["data"].take()
}

/// The 150 days from 2026-01-01 on. The 3rd has failed, the 4th is stopped, the 5th was never run, the 6th was late,
/// the 7th was a holiday, and the 8th is owed.
fn five_months() -> Fixture {
    let fixture = Fixture::new();
    fixture.job(&format!("{DAILY}\nschedule: {{cron: '0 6 * 1-5 *', parameter: day}}"));
    fixture.run_with(&["-p", "day=2026-01-03", "-p", "divisor=0"]).failed("SqlError");
    fixture.sql(&format!(
        "set search_path = tranche_repository;
        insert into instances (id, namespace, job, key, run, parameters, scheduled_time)
        select gen_random_uuid(), 'default', 'job', encode(sha256(day::bytea), 'hex'), 1, jsonb_build_object('day', day), day
        from generate_series(1, 150) n, to_char(date '2025-12-31' + n, 'YYYY-MM-DD') day where n not in (3, 5, 7, 8);
        insert into executions (id, namespace, job, instance_id, attempt, cause, request, spec, parameters, folder,
            phase, reason, message, start_time, end_time)
        select i.id, i.namespace, i.job, i.id, 1, cause, request, spec, i.parameters, folder,
            outcome.name, outcome.name, '{MARKUP}', now() - interval '90 s', now()
        from instances i join executions e on e.instance_id <> i.id,
            lateral (select case scheduled_time when '2026-01-04' then 'Stopped' else 'Completed' end as name) outcome;
        update history_entries set due_time = end_time - interval '2 hours' where value = '2026-01-06';
        insert into history_entries (namespace, job, key, run, parameters, value, place, phase, reason)
        select 'default', 'job', day, 1, jsonb_build_object('day', day), day, place_of(day), phase, reason
        from (values ('2026-01-07', 'PassedOver', 'Holiday'), ('2026-01-08', 'Owed', null)) gaps (day, phase, reason)"
    ));
    fixture
}

#[test]
fn an_old_day_is_seen_in_the_list_and_the_grid_and_is_found_by_search_and_paging() {
    let fixture = five_months();
    let page = Page::start(&mut fixture.command(&["ui"]));
    let browser = Browser::open(&page.url);
    browser.shows(".need :is(.name, .state)", &["day=2026-01-03", "SqlError", "day=2026-01-04", "Stopped"]);
    browser.shows(".jobs .badge", &["Failed"]);
    browser.click(".job > a");
    browser.says("#attention", "What to do");
    browser.says("#history .pages", "1 to 25 of 149");

    browser.evaluate("location.hash += '&until=2026-06'");
    let first_days = "all('.day[data-day^=\"2026-01-0\"]').slice(1, 8).map((day) => day.ariaLabel.slice(16))";
    let outcomes =
        ["Completed", "Failed (SqlError)", "Stopped", "Missing", "Completed, late", "Passed over (Holiday)", "Owed"];
    browser.wait(first_days, json!(outcomes));
    let shapes =
        "new Set(all('.day[data-day^=\"2026-01-0\"]').map((day) => day.lastChild.innerHTML + day.dataset.late)).size";
    browser.wait(shapes, json!(outcomes.len()));
    browser.wait("all('#durations .bar').length", json!(145));
    browser.shows("#durations dd", &["1 min 30 s"; 3]);

    for place in ["26 to 50", "51 to 75"] {
        browser.click("#history .pages a:last-child");
        browser.says("#history .pages", place);
    }
    browser.click("#history .pages a:first-child");
    browser.says("#history tbody tr:first-child", "day=2026-05-05");
    browser.press("/01-06");
    browser.shows("#history :is(.name, .badge)", &["day=2026-01-06", "Completed", "2 h 0 min late"]);
    browser.press(&"\u{e003}".repeat(5));
    browser.click(".chips a[href$=gaps]");
    browser.shows("#history .name", &["day=2026-01-08", "day=2026-01-07"]);
    browser.click("[data-day='2026-01-08']");
    browser.shows("#history .name", &["day=2026-01-08"]);
    browser.command("window/rect", json!({"width": 500, "height": 800}));
    browser.wait(FITS_WINDOW, json!(true));

    // The address holds the instance, whatever the job goes on to.
    browser.click("[data-day='2026-01-03']");
    browser.shows(".notice pre", &["division by zero"]);
    fixture.run_with(&["-p", "day=2026-01-03", "--again"]).exits(0);
    browser.command("refresh", json!({}));
    browser.says(".notice.brief", "A later run has taken this one's place");
    browser.shows(".heading .badge", &["Failed"]);
    browser.click(".crumbs a");
    browser.shows(".need .name, .need .why, .jobs .badge", &["day=2026-01-04", MARKUP, "Stopped"]);
    assert_eq!(browser.evaluate("[window.ran, all('main :is(script, img)').length]"), json!([null, 0]));
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
fn a_pruned_job_is_still_there_on_the_days_that_its_parameter_names() {
    let fixture = Fixture::new();
    fixture.job(DAILY);
    for day in ["day=2025-01-31", "day=2026-03-01"] {
        fixture.run_with(&["-p", day]).exits(0);
    }
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0).says("Instances: 2.");
    let page = Page::start(&mut fixture.command(&["ui"]));
    assert_eq!(page.api("jobs").1["data"][0]["summary"]["phase"], "Completed");
    let latest = data(&page, "days", "");
    assert_eq!(
        json!([latest["extent"], latest["window"]]),
        json!([["2025-01-31", "2026-03-01"], ["2025-10-01", "2026-03-31"]])
    );
    let old = data(&page, "days", "until=2025-01")["groups"].take();
    assert_eq!(json!([old[0]["day"], old[1]]), json!(["2025-01-31", null]));
    assert_eq!(data(&page, "history", "day=2025-01-31")["entries"][0]["id"], old[0]["id"]);
    let instance = data(&page, "instance", &format!("instance={}", old[0]["id"].as_str().unwrap()));
    let seen =
        json!([instance["isPruned"], instance["parameters"]["day"], instance["attempts"][0]["steps"][0]["phase"]]);
    assert_eq!(seen, json!([true, "2025-01-31", "Completed"]));

    // An address may have been edited.
    for odd in ["until=0000-01&day=0000-01-01", "until=9999-12&day=9999-12-31", "until=x&day=x&after=x&search=%00'%25"]
    {
        assert_eq!(data(&page, "history", odd)["total"], 0);
        data(&page, "days", odd);
    }
}

#[test]
fn an_inbox_lists_the_files_that_lie_in_it() {
    let inbox = Inbox::on_disk().with("done", Value::Null).with("rejected", Value::Null);
    for (name, id) in [("in/a.csv", 1), ("in/b.csv", -1)] {
        inbox.fixture.write(name, format!("id\n{id}\n"));
    }
    inbox.run().exits(1);
    let page = Page::start(&mut inbox.fixture.command(&["ui"]));
    assert_eq!(data(&page, "job", "")["hasInbox"], true);
    let files = || {
        let brief = |file: &Value| json!([file["path"], file["outcome"], file["entry"]["reason"]]);
        data(&page, "inbox", "")["files"].as_array().unwrap().iter().map(brief).collect::<Value>()
    };
    assert_eq!(files(), json!([["in/b.csv", null, "BadRecord"], ["in/a.csv", "Loaded", "Completed"]]));

    std::fs::remove_file(inbox.path("in/a.csv")).unwrap();
    inbox.run().exits(1);
    assert_eq!(files(), json!([["in/b.csv", null, "BadRecord"]]));
    assert_eq!(data(&page, "history", "search=A.CSV")["entries"][0]["written"], 1);
}
