use std::fs;

use serde_json::json;
use tranche_tests::{
    checkout,
    cluster::{Space, kubectl},
    sample,
};

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn the_football_sample_is_loaded_and_summed_up() {
    let space = Space::new();
    for file in ["player.csv", "games.csv"] {
        space.write(file, fs::read(sample("spring-batch").join(file)).unwrap());
    }
    let manifest = fs::read_to_string(checkout().join("examples/football/job.yaml")).unwrap();
    kubectl(&["-n", &space.name, "apply", "-f", "-"], &manifest.replace("claimName: inbox", "claimName: data"))
        .exits(0);
    space.kubectl(&["wait", "--for=condition=Complete", "batchjob/football", "--timeout=2m"]).exits(0);

    space.wait(
        "football",
        json!({"steps": [{"name": "players", "written": 4320}, {"name": "games", "written": 56377}]}),
    );
    let table = space.kubectl(&["get", "batchjob", "football"]).exits(0).stdout;
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        words[..12].join(" "),
        "NAME STATUS ATTENTION STEP PROGRESS READ WRITTEN SKIPPED ATTEMPT SUSPEND NEXT AGE"
    );
    assert_eq!(
        words[12..words.len() - 1],
        ["football", "Completed", "0", "summarize", "100%", "60697", "60697", "0", "1"]
    );
    let sums = "select count(*), sum(birth_year) from players;
        select count(*), sum(passing_yards), sum(rush_yards) from games; select count(*) from player_years";
    assert_eq!(space.sql(sums), ["4320|8451374", "56377|1320538|672062", "5931"]);
}
