//! How much of the repository's connections an execution takes.

use crate::{BatchJobSpec, Graph, Partition, Step};

/// The connections to the repository's server that one place stands for: a pod's own, and one for its step.
pub const CONNECTIONS_PER_PLACE: u32 = 4;
/// The most steps that run side by side.
const STEPS_AT_ONCE: usize = 16;

impl Partition {
    /// The most partitions that one pod works on at a time. Each holds a connection, and a part of the memory budget.
    pub const MOST_THREADS: u32 = 16;

    /// How many partitions each of so many pods works on at a time, under the step's `sessions`.
    pub fn threads(&self, pods: u32, sessions: Option<u32>) -> u32 {
        let most = sessions.map_or(Self::MOST_THREADS, |sessions| sessions / pods).clamp(1, Self::MOST_THREADS);
        self.count.div_ceil(pods).min(most)
    }
}

impl BatchJobSpec {
    /// How many places an execution takes under the operator's limits: one for each pod at its widest, and more if
    /// many of its steps and partitions write to the repository's own database at once.
    pub fn places(&self) -> u32 {
        let Ok(Graph { ancestors, .. }) = Graph::of(&self.steps) else { return 1 };
        let is_beside = |a: usize, b: usize| !ancestors[a].contains(&b) && !ancestors[b].contains(&a);
        let with_step = |index: usize| {
            let mut together = vec![index];
            for other in (0..self.steps.len()).filter(|&other| other != index) {
                if together.len() < STEPS_AT_ONCE && together.iter().all(|&step| is_beside(step, other)) {
                    together.push(other);
                }
            }
            self.places_of(together.iter().map(|&step| &self.steps[step]))
        };
        (0..self.steps.len()).map(with_step).max().unwrap_or(1)
    }

    fn places_of<'a>(&self, steps: impl Iterator<Item = &'a Step>) -> u32 {
        let (mut pods, mut sessions) = (1, 0);
        for step in steps {
            let own_pods = step.partition.as_ref().and_then(|partition| partition.pods).unwrap_or(1);
            pods += own_pods - 1;
            sessions += match &step.partition {
                Some(partition) => own_pods * partition.threads(own_pods, step.sessions),
                None => step.sessions.unwrap_or(1),
            };
        }
        let in_repository = if self.databases().next().is_none() { sessions } else { 0 };
        pods + in_repository.saturating_sub(pods) / CONNECTIONS_PER_PLACE
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn an_execution_takes_a_place_for_each_pod_and_for_many_sessions_in_the_repository() {
        let split = |count: u32, pods: u32| json!({"partition": {"count": count, "pods": pods}});
        let beside = |mut step: Value| {
            step["after"] = json!([]);
            step
        };
        let cases = [
            ("plain steps", vec![json!({}), json!({})], [1, 1]),
            ("worker pods", vec![json!({}), split(3, 3)], [3, 3]),
            ("one step after another", vec![split(3, 3), split(2, 2)], [3, 3]),
            ("side by side", vec![split(3, 3), beside(split(2, 2))], [4, 4]),
            ("threads", vec![split(256, 1)], [4, 1]),
            ("many steps side by side", vec![beside(json!({})); 40], [4, 1]),
        ];
        for (name, mut steps, expected) in cases {
            steps.iter_mut().enumerate().for_each(|(index, step)| step["name"] = json!(format!("s{index}")));
            let own_database = json!([{"name": "db", "secretKeyRef": {"name": "db", "key": "url"}}]);
            let places = [json!([]), own_database].map(|connections| {
                let spec = json!({"steps": steps, "connections": connections});
                serde_json::from_value::<BatchJobSpec>(spec).unwrap().places()
            });
            assert_eq!(places, expected, "{name}");
        }
    }
}
