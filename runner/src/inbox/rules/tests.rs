use tranche_repository::LatestExecution;

use super::*;

#[test]
fn a_file_is_ready_once_its_rest_is_proven() {
    use Marker::*;
    // `unchangedFor`, the marker if one is asked for, the proven and the claimed rest, and what is left to wait.
    let cases = [
        (None, None, 0, 0, Some(30)),
        (None, None, 20, 20, Some(10)),
        (None, None, 30, 0, Some(0)),
        (None, None, 0, 9999, Some(30)),
        (Some(5), None, 0, 9999, Some(5)),
        (Some(0), None, 0, 9999, Some(1)),
        (Some(3600), None, 0, 600, Some(3000)),
        (Some(3600), None, 0, 9999, Some(30)),
        (Some(3600), None, 30, 9999, Some(0)),
        (Some(3600), None, 3600, 0, Some(0)),
        (None, Some(Missing), 9999, 9999, None),
        (None, Some(Fresh), 1, 0, Some(0)),
        (None, Some(Stale), 1, 0, Some(29)),
        (Some(10), Some(Fresh), 1, 0, Some(9)),
    ];
    for case @ (wanted, marker, proven, claimed, expected) in cases {
        let seconds = Duration::from_secs;
        let unchanged_for = wanted.map(|wanted| tranche_crds::Duration(seconds(wanted)));
        let inbox = Inbox { unchanged_for, ready_suffix: marker.map(|_| ".ok".to_owned()), ..Inbox::default() };
        let (proven, claimed, marker) = (seconds(proven), seconds(claimed), marker.unwrap_or_default());
        let left = time_until_ready(&inbox, Rest { proven, claimed, tick: seconds(1), marker });
        assert_eq!(left, expected.map(seconds), "{case:?}");
    }
}

/// An arrival from words. Unless they say otherwise it is a.csv, run 1, and lies there with the content `x`.
fn arrival(words: &str) -> Arrival {
    let has = |word| words.split(' ').any(|own| own == word);
    let outcomes = [
        ("loaded", ArrivalOutcome::Loaded),
        ("repeated", ArrivalOutcome::Repeated),
        ("abandoned", ArrivalOutcome::Abandoned),
    ];
    let phases =
        [("failed", Phase::Failed), ("lost", Phase::Failed), ("running", Phase::Running), ("pending", Phase::Pending)];
    let latest = |(_, phase)| LatestExecution { attempt: 1, phase, lost: has("lost") };
    Arrival {
        path: if has("b.csv") { "b.csv" } else { "a.csv" }.to_owned(),
        digest: if has("other") { "y" } else { "x" }.to_owned(),
        version: (!has("gone")).then(|| if has("touched") { "1-9-1" } else { "1-1-9" }.to_owned()),
        run: 1,
        outcome: outcomes.into_iter().find(|(word, _)| has(word)).map(|(_, outcome)| outcome),
        has_records: has("records"),
        latest: phases.into_iter().find(|(word, _)| has(word)).map(latest),
        bound_steps: if has("begun") { vec!["load".to_owned()] } else { vec!["prepare".to_owned()] },
        was_held: has("held"),
        ..Arrival::default()
    }
}

/// The history of a.csv with the content `x`, from earlier arrivals, or from an instance that was started `by-hand`.
fn history(earlier: &[&str]) -> FileHistory {
    let (by_hand, arrivals): (Vec<&str>, Vec<&str>) = earlier.iter().partition(|words| words.contains("by-hand"));
    let arrivals: Vec<_> = arrivals.into_iter().map(arrival).collect();
    let last = arrivals.iter().rfind(|it| it.path == "a.csv").cloned();
    let instance = |of: &Arrival, has_arrival| {
        let ended = |outcome| if outcome == ArrivalOutcome::Abandoned { Phase::Abandoned } else { Phase::Completed };
        Some(LastInstance { run: 1, phase: of.outcome.map(ended).or(of.latest.map(|it| it.phase))?, has_arrival })
    };
    let last_instance = match by_hand.first() {
        Some(words) => instance(&arrival(words), false),
        None => last.as_ref().and_then(|last| instance(last, true)),
    };
    FileHistory {
        last,
        same_content: arrivals.into_iter().filter(|it| it.digest == "x").collect(),
        last_instance,
        ..FileHistory::default()
    }
}

#[test]
fn a_ready_file_is_judged_by_its_name_and_its_content() {
    use {Decision::*, SameContent as Same};
    let cases: [(&[&str], _, _); 27] = [
        (&[], Same::Fail, Load(1)),
        (&["loaded records gone"], Same::Fail, Repeat),
        (&["loaded records gone"], Same::Load, Repeat),
        (&["loaded records gone", "loaded other"], Same::Fail, Repeat),
        (&["loaded records touched"], Same::Fail, Refresh),
        (&["loaded records other"], Same::Fail, Load(2)),
        (&["abandoned gone"], Same::Fail, Load(2)),
        (&["abandoned"], Same::Fail, Refresh),
        (&["abandoned touched"], Same::Fail, Load(2)),
        (&["failed other"], Same::Fail, Correct),
        (&["failed touched"], Same::Fail, Correct),
        (&["failed gone"], Same::Fail, Correct),
        (&["failed"], Same::Fail, Refresh),
        (&["other"], Same::Fail, Correct),
        (&["pending other"], Same::Fail, Correct),
        (&["running other"], Same::Fail, Wait),
        (&["b.csv loaded records"], Same::Fail, Load(1)),
        (&["b.csv loaded records"], Same::Ignore, Repeat),
        (&["b.csv loaded"], Same::Ignore, Load(1)),
        (&["b.csv"], Same::Fail, Wait),
        (&["b.csv"], Same::Load, Load(1)),
        (&["b.csv failed"], Same::Fail, Load(1)),
        (&["b.csv failed"], Same::Ignore, Wait),
        (&["b.csv lost"], Same::Fail, Wait),
        (&["by-hand failed"], Same::Fail, Load(1)),
        (&["by-hand running"], Same::Fail, Wait),
        (&["by-hand loaded"], Same::Fail, Load(2)),
    ];
    let [path, digest, version] = ["a.csv", "x", "1-1-1"].map(str::to_owned);
    let file = ReadyFile { source: String::new(), path, digest, version, parameters: Default::default() };
    for (earlier, same_content, expected) in cases {
        assert_eq!(decide(&file, &history(earlier), same_content, 1), expected, "{earlier:?} {same_content:?}");
    }
    assert_eq!(decide(&file, &history(&["loaded other"]), Same::Fail, 7), Load(7));
    assert_eq!(decide(&file, &history(&["loaded gone"]), Same::Fail, 7), Repeat, "a raised `run` loads nothing again");
}

#[test]
fn a_file_whose_records_may_be_loaded_already_waits_for_a_person() {
    use SameContent::*;
    let cases: [(_, &[&str], _, _); 15] = [
        ("", &[], Fail, None),
        ("", &["b.csv loaded records"], Fail, Some("content of b.csv, which is loaded")),
        ("", &["b.csv loaded records"], Ignore, Some("which is loaded")),
        ("", &["b.csv loaded records"], Load, None),
        ("held", &["b.csv loaded records"], Fail, None),
        ("", &["loaded records"], Load, Some("content of a.csv")),
        ("", &["b.csv loaded"], Fail, None),
        ("", &["b.csv abandoned"], Fail, None),
        ("", &["b.csv abandoned records"], Fail, Some("abandoned with rows")),
        ("", &["b.csv failed"], Fail, None),
        ("", &["b.csv failed begun"], Fail, Some("being loaded")),
        ("begun", &["b.csv running"], Fail, None),
        ("", &["b.csv loaded", "b.csv running"], Fail, None),
        ("", &["abandoned records other"], Load, Some("whose run 1 was abandoned")),
        ("", &["by-hand loaded"], Fail, Some("without the inbox")),
    ];
    for (own, earlier, same_content, expected) in cases {
        let found = duplicate(&arrival(own), &history(earlier), same_content, &["load".to_owned()].into());
        let is_expected = match (&found, expected) {
            (Some(fault), Some(words)) => fault.message.contains(words),
            (found, expected) => found.is_none() && expected.is_none(),
        };
        assert!(is_expected, "{own} after {earlier:?}: {found:?}");
    }
}

#[test]
fn only_a_file_that_is_loaded_whole_or_not_at_all_is_moved() {
    let cases = [
        ("failed", None),
        ("loaded records", Some(Folder::Done)),
        ("repeated", Some(Folder::Done)),
        ("abandoned", Some(Folder::Rejected)),
        ("abandoned records", None),
    ];
    cases.into_iter().for_each(|(words, folder)| assert_eq!(folder_for(&arrival(words)), folder, "{words}"));
}

#[test]
fn other_names_keep_the_ending_and_fit_a_file_system() {
    let names = |path: &str, spare| names_for(path, 7, spare).take(3).collect::<Vec<_>>();
    assert_eq!(names("in/a.csv.pgp", 0), ["a.csv.pgp", "a-7.csv.pgp", "a-7-2.csv.pgp"]);
    assert_eq!(names(".hidden", 0), [".hidden", ".hidden-7", ".hidden-7-2"]);
    let long = format!("{}x.csv", "é".repeat(125));
    assert_eq!(names(&long, 0)[0], long);
    assert!(names(&long, 5).iter().all(|name| name.len() <= 250 && name.ends_with(".csv")));
}
