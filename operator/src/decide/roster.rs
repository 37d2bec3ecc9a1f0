//! Which JobInstances count, which instance each is, and in what order they are served.

use std::collections::{BTreeMap, HashSet};

use tranche_crds::{BatchJobSpec, Definition, Identity, Job, JobInstanceSpec, JobStatus, reapply::ReapplyState};
use tranche_model::Parameters;
use tranche_repository::Execution;

use super::{Action, Kind, Plan, Request, Role, Update};
use crate::{
    names::instance_name,
    observe::{Observed, Records, SeenInstance},
};

/// A JobInstance that knows which instance it is.
pub struct Member<'a> {
    pub seen: &'a SeenInstance,
    pub spec: &'a JobInstanceSpec,
    pub identity: &'a Identity,
    /// Newest first.
    pub history: Vec<&'a Execution>,
    pub role: Role,
    /// The value of the schedule's parameter, if it does that time's work.
    pub scheduled_time: Option<String>,
}

/// A JobInstance that drives nothing.
pub enum Outsider<'a> {
    Invalid(&'a SeenInstance, String),
    /// It is invalid, and has been given up.
    Abandoned(&'a SeenInstance),
    /// It cannot be identified until its job exists and is valid.
    Unidentified(&'a SeenInstance),
    /// An older JobInstance is the same instance.
    Twin(&'a SeenInstance),
}

#[derive(Default)]
pub struct Roster<'a> {
    /// Oldest first, or by scheduled time.
    pub members: Vec<Member<'a>>,
    pub outsiders: Vec<Outsider<'a>>,
    /// A JobInstance that is about to become a member, and may then be first in line.
    pub newcomer: Option<&'a str>,
}

impl<'a> Roster<'a> {
    pub fn new(seen: &'a Observed, records: &'a Records, plan: &mut Plan<'a>) -> Self {
        let mut instances: Vec<_> = seen.instances.iter().filter(|instance| belongs(seen, instance, plan)).collect();
        instances.sort_by_key(|instance| (instance.meta.created, &instance.meta.name));
        let (mut roster, mut ids) = (Self::default(), HashSet::new());
        for instance in instances {
            match (&instance.spec, &instance.status.identity, seen.definition()) {
                (Err(cause), ..) => roster.outsiders.push(Outsider::Invalid(instance, cause.clone())),
                (Ok(_), Some(_), _) if !ids.insert(instance.id()) => roster.outsiders.push(Outsider::Twin(instance)),
                (Ok(spec), Some(identity), _) => {
                    roster.members.push(Member::new(seen, records, instance, spec, identity))
                }
                (Ok(_), None, None) => roster.outsiders.push(Outsider::Unidentified(instance)),
                (Ok(spec), None, Some(definition)) => match identify(definition, instance, spec) {
                    Ok(update) => plan.actions.push(Action::Identify(Box::new(update))),
                    Err(_) if spec.abandon == Some(true) => roster.outsiders.push(Outsider::Abandoned(instance)),
                    Err(cause) => roster.outsiders.push(Outsider::Invalid(instance, cause)),
                },
            }
        }
        roster.newcomer = plan.actions.iter().find_map(|action| match action {
            Action::Identify(update) => Some(update.meta.name.as_str()),
            Action::Adopt { instance, .. } => Some(instance.name.as_str()).filter(|name| !roster.has_member(name)),
            _ => None,
        });
        if let Some(Definition { job, timetable: Some(timetable) }) = seen.definition() {
            let parameter = job.spec.schedule.as_ref().map(|schedule| &schedule.parameter);
            let time = |member: &Member<'_>| timetable.time_of(member.identity.parameters.get(parameter?)?);
            roster.members.sort_by_cached_key(time);
        }
        roster
    }

    fn has_member(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.seen.meta.name == name)
    }

    pub fn find(&self, key: &str, run: u32) -> Option<usize> {
        self.members.iter().position(|member| member.seen.id() == Some((key, run)))
    }
}

/// Also adopts a user's JobInstance, and removes one of an earlier job of the same name, whose name may be needed.
fn belongs<'a>(seen: &'a Observed, instance: &'a SeenInstance, plan: &mut Plan<'a>) -> bool {
    match (&instance.owner, &seen.job) {
        _ if instance.meta.is_deleting => false,
        (Some(_), None) => false,
        (Some(owner), Some(job)) if *owner != job.meta.uid => {
            plan.actions.push(Action::DeleteInstance(&instance.meta));
            false
        }
        (None, Some(job)) => {
            plan.actions.push(Action::Adopt { job: &job.meta, instance: &instance.meta });
            instance.status.identity.is_some()
        }
        _ => true,
    }
}

fn identify<'a>(
    definition: &Definition,
    instance: &'a SeenInstance,
    spec: &JobInstanceSpec,
) -> Result<Update<'a>, String> {
    let key = Parameters::key_of(&spec.parameters);
    // The operator gives a JobInstance all of its identifying values, and may be bringing back an instance from before an
    // edit of the job's parameters.
    let identity = if instance.is_controlled && instance.meta.name == instance_name(&spec.job, &key, spec.run()) {
        Identity { parameters: spec.parameters.clone(), key }
    } else {
        identity_under(&definition.job.spec, spec)?
    };
    let status = JobStatus { observed_generation: -1, identity: Some(identity), ..JobStatus::default() };
    Ok(Update { kind: Kind::Instance, meta: &instance.meta, status, notice: None })
}

fn identity_under(declared: &BatchJobSpec, spec: &JobInstanceSpec) -> Result<Identity, String> {
    if let Some(unset) =
        declared.parameters.iter().find(|it| it.value.is_none() && !spec.parameters.contains_key(&it.name))
    {
        return Err(format!("spec.parameters: `{}` is needed, as the job gives it no value", unset.name));
    }
    let job = Job::unchecked(declared.clone(), &spec.parameters).map_err(|fault| fault.to_string())?;
    Ok(Identity { parameters: job.parameters.identifying(), key: job.parameters.key() })
}

/// A person's instance with other values than the job's, such as another region, does other work than the schedule's.
fn scheduled_time(job: &Job, instance: &SeenInstance, identity: &Identity) -> Option<String> {
    let name = &job.spec.schedule.as_ref()?.parameter;
    let time = identity.parameters.get(name)?;
    let mut defaults = job.parameters.identifying();
    defaults.insert(name.clone(), time.clone());
    (instance.is_controlled || identity.parameters == defaults).then(|| time.clone())
}

impl<'a> Member<'a> {
    fn new(
        observed: &Observed,
        records: &'a Records,
        seen: &'a SeenInstance,
        spec: &'a JobInstanceSpec,
        identity: &'a Identity,
    ) -> Self {
        let is_own = |execution: &&Execution| seen.id() == Some((&execution.key, execution.run));
        let history: Vec<_> = records.executions.iter().filter(is_own).collect();
        let role = match observed.job.as_ref().zip(observed.definition()) {
            Some((_, Definition { job, .. })) if job.spec.is_template() => Role::OfTemplate,
            Some((stored, Definition { job, .. })) if seen.id() == Some((&job.parameters.key(), job.spec.run())) => {
                Role::Own {
                    is_reapplied: history
                        .first()
                        .is_some_and(|latest| stored.reapply == ReapplyState::Reapplied(latest.id)),
                }
            }
            _ => Role::Other,
        };
        let scheduled_time =
            observed.definition().and_then(|definition| scheduled_time(&definition.job, seen, identity));
        Self { seen, spec, identity, history, role, scheduled_time }
    }

    pub fn latest(&self) -> Option<&'a Execution> {
        self.history.first().copied()
    }

    pub fn is_own(&self) -> bool {
        matches!(self.role, Role::Own { .. })
    }

    pub fn is_abandoned(&self) -> bool {
        self.spec.abandon == Some(true)
    }

    pub fn is_suspended(&self, seen: &Observed) -> bool {
        self.spec.suspend == Some(true) || seen.spec().is_some_and(|spec| spec.suspend == Some(true))
    }

    /// What the resources ask of it now, if the job is valid.
    pub fn asked(&self, seen: &Observed) -> Option<Request> {
        let (job, spec) = (seen.job.as_ref()?, seen.spec()?);
        Some(Request {
            job_uid: job.meta.uid.clone(),
            generation: job.meta.generation,
            job_token: spec.restart_token.clone(),
            instance_uid: self.seen.meta.uid.clone(),
            instance_token: self.spec.restart_token.clone(),
            ..Request::default()
        })
    }

    /// This instance under the job's present spec.
    pub fn job(&self, definition: &Definition) -> Result<Job, String> {
        let mut spec = definition.job.spec.clone();
        spec.run = self.spec.run;
        let mut values = BTreeMap::new();
        // The job's own values stand as they are spelt: the identity has 1.1 for 1.10.
        if !self.is_own() {
            values.extend(self.identity.parameters.clone());
            values.extend(self.spec.parameters.clone());
        }
        let job = Job::new(spec, &values).map_err(|fault| fault.to_string())?;
        if job.parameters.key() != self.identity.key {
            return Err("the job's identifying parameters are no longer those of this instance. Put them back, or \
                abandon it and create another JobInstance"
                .to_owned());
        }
        job.check_for_pod().map_err(|fault| fault.to_string())?;
        Ok(job)
    }
}
