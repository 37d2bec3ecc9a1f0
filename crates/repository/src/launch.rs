//! Starting, stopping and closing executions, which the operator and the command line do alike.

use serde_json::{Value, json};
use tranche_crds::{InstanceId, Job, Phase};
use uuid::Uuid;

use crate::{Cause, Claim, Ending, Execution, Hold, Limits, Repository, Result};

/// Whether an instance may get a new execution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It has never run, or it failed or was stopped.
    MayStart,
    /// An execution is active.
    InProgress,
    /// This same work is done. The message says when, and how to do it again.
    Completed(String),
    /// The instance completed, but with other steps or paths, so what is asked for now has not been done.
    AlreadyCompleted(String),
    /// It has run and may not be restarted, or it was abandoned.
    NotRestartable(String),
}

impl Verdict {
    /// Judges a launch of `job`, given the latest execution of its instance.
    pub fn of(job: &Job, latest: Option<&Execution>) -> Self {
        let Some(latest) = latest else { return Self::MayStart };
        let again = format!("raise `run` to {}", latest.run + 1);
        let ended = latest.end_time_text();
        // An execution that never got a runner has done nothing that `restartable: false` could guard.
        let has_run = latest.start_time.is_some() || !latest.steps.is_empty();
        match latest.phase {
            phase if phase.is_active() => Self::InProgress,
            Phase::Completed => match latest.to_job() {
                Ok(done) if done.does_same_work_as(job) => Self::Completed(latest.completed_message()),
                Ok(_) => Self::AlreadyCompleted(format!(
                    "Nothing ran: this instance completed at {ended} with other steps or paths. To run these, {again}."
                )),
                Err(fault) => Self::AlreadyCompleted(format!(
                    "Nothing ran: this instance completed at {ended}, under a spec that cannot be read ({fault}). To \
                    run these steps, {again}."
                )),
            },
            Phase::Abandoned => {
                Self::NotRestartable(format!("This instance was abandoned. To start from the beginning, {again}."))
            }
            _ if job.spec.restartable == Some(false) && has_run => Self::NotRestartable(format!(
                "This instance has run, and `restartable` is false. To start from the beginning, {again}."
            )),
            _ => Self::MayStart,
        }
    }
}

/// A request for a new execution.
#[derive(Debug)]
pub struct Launch<'a> {
    /// Its instance, which is created if it is new.
    pub instance: &'a InstanceId,
    /// What it runs.
    pub job: &'a Job,
    /// Its number: one more than that of the latest execution that the launcher saw.
    pub attempt: u32,
    /// Why it starts.
    pub cause: Cause,
    /// See [`Execution::request`].
    pub request: Value,
    /// The runner, if the launcher will run it itself.
    pub owner: Option<&'a str>,
    /// The value of the schedule's parameter, if the instance does that time's work.
    pub scheduled_time: Option<&'a str>,
    /// With a limit, it is recorded only if fewer of the job's executions are under way.
    pub concurrency: Option<u32>,
}

impl Repository {
    /// Records a pending execution and returns its id, or `None` if another launcher got there first, to the
    /// instance or to the last free place.
    pub async fn launch(&self, launch: Launch<'_>) -> Result<Option<Uuid>> {
        self.launch_holding(launch, &Hold::default(), None).await
    }

    /// As [`Self::launch`], if there is room for what it is to hold.
    pub async fn launch_holding(
        &self,
        launch: Launch<'_>,
        hold: &Hold,
        limits: Option<Limits>,
    ) -> Result<Option<Uuid>> {
        let sql = "
            with instance as (
                insert into instances (id, namespace, job, key, run, parameters, scheduled_time)
                select left(encode(sha256(convert_to(concat_ws('/', salt, $1, $2, $3, $4), 'UTF8')), 'hex'), 32)::uuid,
                    $1, $2, $3, $4::integer, $5::jsonb, $13
                from origin where has_room($1, $2, $14::integer) is not false
                    and is_within_limits($1, $15::integer, $16, $17::integer, $18::integer, $19::integer)
                on conflict (id) do update set scheduled_time = coalesce(instances.scheduled_time, excluded.scheduled_time)
                where instances.outcome is null returning id
            )
            insert into executions (
                id, namespace, job, instance_id, attempt, cause, request, spec, parameters, folder, owner, places, semaphore)
            select gen_random_uuid(), $1, $2, id, $6::integer, $7, $8::json, $9::json, $10::jsonb, $11, $12,
                $15::integer, $16
            from instance
            on conflict do nothing
            returning json_build_array(id, pg_notify('tranche', instance_id::text)::text) -> 0";
        let Launch { instance, job, attempt, cause, request, owner, scheduled_time, concurrency } = launch;
        let arguments = [
            instance.namespace.clone(),
            instance.job.clone(),
            instance.key.clone(),
            instance.run.to_string(),
            json!(job.parameters.identifying()).to_string(),
            attempt.to_string(),
            format!("{cause:?}"),
            request.to_string(),
            json!(job.spec).to_string(),
            json!(job.parameters.to_map()).to_string(),
            job.folder.clone(),
        ];
        let concurrency = concurrency.map(|limit| limit.to_string());
        let held = [
            Some(hold.places.to_string()),
            hold.semaphore.as_ref().map(|semaphore| semaphore.name.clone()),
            hold.semaphore.as_ref().map(|semaphore| semaphore.limit().to_string()),
            limits.map(|limits| limits.total.to_string()),
            limits.map(|limits| limits.per_namespace.to_string()),
        ];
        let optional =
            [owner, scheduled_time, concurrency.as_deref()].into_iter().chain(held.iter().map(Option::as_deref));
        let arguments: Vec<_> = arguments.iter().map(|argument| Some(argument.as_str())).chain(optional).collect();
        self.fetch_one(sql, &arguments).await
    }

    /// Asks an execution's runner to stop at the next chunk boundary.
    pub async fn request_stop(&self, execution: Uuid) -> Result<()> {
        let sql = "update executions set phase = 'Stopping', last_updated = now()
            where id = $1::uuid and phase in ('Pending', 'Running')
            returning to_json(pg_notify('tranche', instance_id::text)::text)";
        self.fetch::<String>(sql, &[Some(&execution.to_string())]).await.map(drop)
    }

    /// Replaces an active execution's [`Execution::request`], and with `stop` also does as [`Self::request_stop`].
    pub async fn update_request(&self, execution: Uuid, request: &Value, stop: bool) -> Result<()> {
        let sql =
            "update executions set request = $2::json, phase = case when $3::boolean then 'Stopping' else phase end
            where id = $1::uuid and end_time is null";
        let arguments = [execution.to_string(), request.to_string(), stop.to_string()];
        self.fetch::<()>(sql, &arguments.each_ref().map(|argument| Some(argument.as_str()))).await.map(drop)
    }

    /// Gives an instance up for good, if this execution of it failed or was stopped.
    pub async fn abandon(&self, execution: Uuid) -> Result<()> {
        let sql = "update executions set phase = 'Abandoned', last_updated = now()
            where id = $1::uuid and phase in ('Failed', 'Stopped')
            returning to_json(pg_notify('tranche', instance_id::text)::text)";
        self.fetch::<String>(sql, &[Some(&execution.to_string())]).await.map(drop)
    }

    /// Ends an execution on its runner's behalf. False if it has ended, or been claimed since it was read.
    pub async fn close(&self, execution: &Execution, ending: &Ending) -> Result<bool> {
        Claim::new(self.clone(), execution.id, execution.owner.clone().unwrap_or_default()).end(ending).await
    }
}
