//! Reads the executions of many jobs in one query. Planning it takes the server longer than running it, and it cannot be
//! prepared behind a pooler, so in a burst this is most of the repository's work.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::{Semaphore, oneshot};
use tranche_repository::{Execution, JobInstances, Repository, Result};

use crate::names::JobKey;

/// How many of an instance's executions its status lists. Their pods are kept, for their logs.
const LISTED_EXECUTIONS: u32 = 5;
/// A job with more instances than this asks by itself, and so holds up no other.
const MOST_INSTANCES: usize = 64;

struct Request {
    job: JobKey,
    instances: Vec<(String, u32)>,
    answer: oneshot::Sender<Vec<Execution>>,
}

/// No request waits for company: those that come during one query make up the next.
pub struct ExecutionReader {
    requests: Mutex<Vec<Request>>,
    turn: Semaphore,
}

impl Default for ExecutionReader {
    fn default() -> Self {
        Self { requests: Mutex::default(), turn: Semaphore::new(1) }
    }
}

impl ExecutionReader {
    /// As [`Repository::executions_of_job`].
    pub async fn read(&self, repository: &Repository, job: &JobKey, ids: &[(&str, u32)]) -> Result<Vec<Execution>> {
        if ids.len() <= MOST_INSTANCES {
            let (answer, mut answered) = oneshot::channel();
            let instances = ids.iter().map(|&(key, run)| (key.to_owned(), run)).collect();
            self.requests().push(Request { job: job.clone(), instances, answer });
            let executions = tokio::select! {
                biased;
                executions = &mut answered => executions,
                _turn = self.turn.acquire() => {
                    self.answer_all(repository).await;
                    answered.await
                }
            };
            if let Ok(executions) = executions {
                return Ok(executions);
            }
        }
        // After a shared query has failed, each job learns whether its own records are at fault.
        repository.executions_of_job(&job.namespace, &job.name, ids, LISTED_EXECUTIONS).await
    }

    async fn answer_all(&self, repository: &Repository) {
        let requests = std::mem::take(&mut *self.requests());
        let wanted: Vec<_> = requests.iter().map(Request::wanted).collect();
        let Ok(executions) = repository.executions_of_jobs(&wanted, LISTED_EXECUTIONS).await else { return };
        let mut by_job: HashMap<_, Vec<_>> = HashMap::new();
        for execution in executions {
            let job = JobKey { namespace: execution.namespace.clone(), name: execution.job.clone() };
            by_job.entry(job).or_default().push(execution);
        }
        // A pass that has timed out may have left a request of the same job behind.
        for request in requests.into_iter().rev() {
            let _ = request.answer.send(by_job.remove(&request.job).unwrap_or_default());
        }
    }

    fn requests(&self) -> MutexGuard<'_, Vec<Request>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Request {
    fn wanted(&self) -> JobInstances<'_> {
        let instances = self.instances.iter().map(|(key, run)| (key.as_str(), *run)).collect();
        JobInstances { namespace: &self.job.namespace, job: &self.job.name, instances }
    }
}
