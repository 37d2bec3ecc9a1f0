//! Which step is next: a pure function of the order among the steps and of how far each has come.

use tranche_crds::{Dependency, Graph};

use crate::formats::Pattern;

/// How a step came to its end.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum End {
    Omitted,
    /// `is_triggered` says that it ran only because of a failure that fails the job.
    Completed {
        code: String,
        is_triggered: bool,
    },
    /// `is_tolerated` is its `continueOnFailure`.
    Failed {
        is_tolerated: bool,
    },
}

/// How far a step has come in this execution.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    /// It is yet to be decided whether it runs.
    Undecided,
    /// An earlier execution began it, so it goes on whatever its conditions say now.
    Begun,
    /// An earlier execution ended it. That counts once the steps before it have ended, as they may run again.
    Stands(End),
    /// It is running, or has stopped short of an end.
    Busy,
    Ended(End),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// Run it, if its `if` holds.
    Start {
        is_triggered: bool,
    },
    Resume,
    Keep(End),
    Omit,
}

/// The first step about which something can be done now.
pub(super) fn next(graph: &Graph, states: &[State]) -> Option<(usize, Action)> {
    states.iter().enumerate().find_map(|(index, state)| {
        let decision = || decide(graph, states, index);
        let action = match state {
            State::Undecided => decision()?,
            State::Begun => decision().map(|_| Action::Resume)?,
            State::Stands(end) => decision().map(|_| Action::Keep(end.clone()))?,
            State::Busy | State::Ended(_) => return None,
        };
        Some((index, action))
    })
}

/// `None` while a step that it waits for has not ended, or has failed the job: a restart may yet lead here.
fn decide(graph: &Graph, states: &[State], index: usize) -> Option<Action> {
    let dependencies = &graph.dependencies[index];
    let (mut any_met, mut any_unmet, mut is_triggered) = (dependencies.is_empty(), false, false);
    for &Dependency { step, .. } in dependencies {
        let State::Ended(end) = &states[step] else { return None };
        let (code, is_success, is_fatal) = match end {
            End::Omitted => continue,
            End::Completed { code, is_triggered: follows_failure } => {
                is_triggered |= follows_failure;
                (code.as_str(), true, false)
            }
            End::Failed { is_tolerated } => ("FAILED", false, !is_tolerated),
        };
        let branch = branch_taken(graph, step, code);
        // Several entries on one step are alternatives.
        let is_met = dependencies.iter().filter(|entry| entry.step == step).any(|entry| match &entry.exit {
            Some(pattern) => branch == Some(pattern),
            None => is_success || (!is_fatal && branch.is_none()),
        });
        if is_fatal && !is_met {
            return None;
        }
        (any_met, any_unmet, is_triggered) = (any_met || is_met, any_unmet || !is_met, is_triggered || is_fatal);
    }
    Some(if any_met && !any_unmet { Action::Start { is_triggered } } else { Action::Omit })
}

/// The most specific of the job's patterns on a step that fits its exit code, and the first among equals.
fn branch_taken<'a>(graph: &'a Graph, step: usize, code: &str) -> Option<&'a str> {
    let entries = graph.dependencies.iter().flatten().filter(|entry| entry.step == step);
    let patterns = entries
        .filter_map(|entry| entry.exit.as_deref())
        .filter(|pattern| Pattern::new(pattern).matches(code.as_bytes()));
    patterns.rev().max_by_key(|pattern| Pattern::new(pattern).specificity())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps a, b, c… with these `after` lists, in which `a:X` is a pattern and `-` the default.
    fn graph(lists: &str) -> Graph {
        let entry = |entry: &str| match entry.split_once(':') {
            Some((step, exit)) => serde_json::json!({"step": step, "exit": exit}),
            None => entry.into(),
        };
        let steps = lists.split('|').zip('a'..).map(|(list, name)| {
            let after = (list.trim() != "-").then(|| list.split_whitespace().map(entry).collect::<Vec<_>>());
            serde_json::from_value(serde_json::json!({"name": name, "after": after})).unwrap()
        });
        Graph::of(&steps.collect::<Vec<_>>()).unwrap()
    }

    fn state(word: &str) -> State {
        let completed = |code: &str, is_triggered| End::Completed { code: code.to_owned(), is_triggered };
        match word {
            "?" => State::Undecided,
            "begun" => State::Begun,
            "busy" => State::Busy,
            "stands" => State::Stands(completed("COMPLETED", false)),
            "omitted" => State::Ended(End::Omitted),
            "failed" => State::Ended(End::Failed { is_tolerated: false }),
            "tolerated" => State::Ended(End::Failed { is_tolerated: true }),
            "triggered" => State::Ended(completed("COMPLETED", true)),
            code => State::Ended(completed(code, false)),
        }
    }

    /// All that is done before a step has to end.
    fn actions(lists: &str, states: &str) -> String {
        let (graph, mut states) = (graph(lists), states.split(' ').map(state).collect::<Vec<_>>());
        let mut done = Vec::new();
        while let Some((index, action)) = next(&graph, &states) {
            let word;
            (word, states[index]) = match action {
                Action::Start { is_triggered } => (if is_triggered { "trigger" } else { "start" }, State::Busy),
                Action::Resume => ("resume", State::Busy),
                Action::Keep(end) => ("keep", State::Ended(end)),
                Action::Omit => ("omit", State::Ended(End::Omitted)),
            };
            done.push(format!("{word} {}", char::from(b'a' + index as u8)));
        }
        done.join(", ")
    }

    #[test]
    fn the_next_steps_follow_from_the_ends_so_far() {
        let cases = [
            ("in order", "- | - | -", "? ? ?", "start a"),
            ("after a success of any code", "- | - | -", "ODD ? ?", "start b"),
            ("side by side", "- | | a b", "? ? ?", "start a, start b"),
            ("a join waits for all", "- | | a b", "COMPLETED busy ?", ""),
            ("a step may wait for a later one", "b | ", "? ?", "start b"),
            ("the closest pattern", "- | a:* | a:COMPLETED", "COMPLETED ? ?", "omit b, start c"),
            ("the only fitting pattern", "- | a:* | a:COMPLETED", "OTHER ? ?", "start b, omit c"),
            ("one pattern twice", "- | a:C* | a:C* | a:*", "COMPLETED ? ? ?", "start b, start c, omit d"),
            ("the first of equals", "- | a:?B | a:A?", "AB ? ?", "start b, omit c"),
            ("a plain name beside a branch", "- | a | a:ODD", "ODD ? ?", "start b, start c"),
            ("alternatives", "- | a:X a:Y", "Y ?", "start b"),
            ("no route", "- | a:OTHER | -", "COMPLETED ? ?", "omit b, omit c"),
            ("branches join", "- | a:X | a:Y | b c", "X COMPLETED omitted ?", "start d"),
            ("no branch joins", "- | a:X | a:Y | b c", "Z ? ? ?", "omit b, omit c, omit d"),
            ("one unmet entry omits", "- | | a:X b", "Y COMPLETED ?", "omit c"),
            ("a failure decides nothing", "- | - | a:X", "failed ? ?", ""),
            ("a failure's branch", "- | - | a:* | a:FAILED", "failed ? ? ?", "trigger d"),
            ("what follows that branch", "- | a:FAILED | -", "failed triggered ?", "trigger c"),
            ("no join past a failure", "- | - | a:FAILED | b c", "failed ? triggered ?", ""),
            ("other branches go on", "- | | -", "failed COMPLETED ?", "start c"),
            ("a tolerated failure goes on", "- | - | a:X", "tolerated ? ?", "start b, omit c"),
            ("or takes its branch", "- | - | a:FAILED", "tolerated ? ?", "omit b, start c"),
            ("what is done is kept", "- | - | -", "stands stands begun", "keep a, keep b, resume c"),
            ("but not ahead of a step that runs again", "- | - | -", "? stands begun", "start a"),
            ("what has begun is finished", "- | a:X", "Y begun", "resume b"),
        ];
        for (case, lists, states, expected) in cases {
            assert_eq!(actions(lists, states), expected, "{case}");
        }
    }
}
