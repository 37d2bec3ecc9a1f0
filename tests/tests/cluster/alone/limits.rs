//! More jobs than the repository has connections for.

use serde_json::json;
use tranche_tests::cluster::{OPERATOR, Space, create, eventually, repository_sql};

use super::chart::Release;
use crate::sql;

#[test]
fn a_hundred_jobs_in_three_namespaces_complete_on_thirty_connections_though_the_operator_is_killed() {
    let release = Release::new();
    release.install(json!({"postgresql": {"maxConnections": 30}}));
    assert_eq!(repository_sql("show max_connections"), ["30"]);
    let last_limits = || OPERATOR.log().lines().rfind(|line| line.contains("max_running")).map(str::to_owned);
    eventually("the operator to notice", last_limits, |line| {
        line.as_ref().is_some_and(|it| it.contains("max_running=4 "))
    });
    let spaces = [(); 3].map(|()| Space::new());
    for (space, jobs) in spaces.iter().zip([80, 10, 10]) {
        for number in 0..jobs {
            let job = space.job(&format!("job-{number}"), json!({"steps": sql("select pg_sleep(0.2)")}));
            create(&format!("/apis/tranche.dev/v1alpha1/namespaces/{}/batchjobs", space.name), &job);
        }
    }
    let completed =
        |space: &Space| space.list("batchjobs").iter().filter(|job| job["status"]["phase"] == "Completed").count();
    for wanted in (10..=100).step_by(10) {
        eventually("more jobs to complete", || spaces.iter().map(completed).sum::<usize>(), |&count| count >= wanted);
        if wanted == 30 {
            OPERATOR.kill();
        }
    }

    let names = spaces.each_ref().map(|space| format!("'{}'", space.name)).join(", ");
    let ask = |query: &str| {
        repository_sql(&format!(
            "with runs as (select * from tranche_repository.executions where namespace in ({names})) {query}"
        ))
    };
    assert_eq!(ask("select phase, count(*) from runs group by 1"), ["Completed|100"]);
    let most_at_once = |of: &str| {
        ask(&format!(
            "select max((select count(*) from runs where {of} and create_time <= e.create_time and e.create_time < end_time))
            from runs e"
        ))
    };
    assert_eq!([most_at_once("true"), most_at_once("namespace = e.namespace")], [["4"], ["3"]]);
    let last = ask("select namespace from runs order by create_time desc limit 5");
    assert!(last.iter().all(|namespace| *namespace == spaces[0].name), "the others waited for the first's backlog");
    release.install(json!({}));
}
