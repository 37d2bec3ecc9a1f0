//! The shape of a job's steps, for the page to draw. Nothing else of the spec reaches the browser.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::{BatchJobSpec, Graph, Step};

#[derive(Debug, Serialize)]
pub struct Node {
    name: String,
    kind: &'static str,
    condition: Option<String>,
    /// The most partitions that it may have.
    partitions: Option<u32>,
    finally: bool,
    after: Vec<Edge>,
}

#[derive(Debug, Serialize)]
struct Edge {
    /// The index of the node that is waited for.
    step: usize,
    exit: Option<String>,
}

/// The steps and then those of `finally`, with no cycle among them. Empty if the spec is not valid.
pub fn of(spec: &Value) -> Vec<Node> {
    let Ok(spec) = BatchJobSpec::deserialize(spec) else { return Vec::new() };
    let Ok(graph) = Graph::of(&spec.steps) else { return Vec::new() };
    let is_last = |step: &usize| !graph.ancestors.iter().any(|ancestors| ancestors.contains(step));
    let node = |(index, step): (usize, &Step)| {
        let plain = |step| Edge { step, exit: None };
        let after = match graph.dependencies.get(index) {
            Some(waits) => waits.iter().map(|wait| Edge { step: wait.step, exit: wait.exit.clone() }).collect(),
            None if index == spec.steps.len() => (0..index).filter(is_last).map(plain).collect(),
            None => vec![plain(index - 1)],
        };
        let finally = index >= spec.steps.len();
        let (condition, partitions) =
            (step.condition.clone(), step.partition.as_ref().map(|partition| partition.count));
        Node { name: step.name.clone(), kind: kind(step), condition, partitions, finally, after }
    };
    spec.all_steps().enumerate().map(node).collect()
}

fn kind(step: &Step) -> &'static str {
    match step {
        Step { sql: Some(_), .. } => "sql",
        Step { command: Some(_), .. } => "command",
        Step { wait: Some(_), .. } => "wait",
        Step { move_files: Some(_), .. } => "move",
        Step { pause: Some(_), .. } => "pause",
        _ => "chunk",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finally_follows_every_branch_and_then_runs_in_order() {
        let steps = json!([{"name": "a"}, {"name": "b"}, {"name": "c", "after": [{"step": "a", "exit": "NO*"}]}]);
        let nodes = of(&json!({"steps": steps, "finally": [{"name": "d"}, {"name": "e"}]}));
        let waits: Vec<Vec<_>> = nodes.iter().map(|node| node.after.iter().map(|edge| edge.step).collect()).collect();
        assert_eq!(waits, [vec![], vec![0], vec![0], vec![1, 2], vec![3]]);
        assert_eq!(nodes[2].after[0].exit.as_deref(), Some("NO*"));
    }

    #[test]
    fn a_cycle_is_not_drawn() {
        assert!(of(&json!({"steps": [{"name": "a", "after": ["b"]}, {"name": "b"}]})).is_empty());
    }
}
