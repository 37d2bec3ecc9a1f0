
-- The scheduled time that an instance is the work of, as the schedule's parameter had it. It stays the same whatever
-- happens to the job's `run` and parameters, so the schedule can find the instance again.
alter table instances add column scheduled_time text;
create index on instances (namespace, job, scheduled_time) where scheduled_time is not null;

-- An earlier instance is the schedule's if it ran under a spec with a schedule, unless a person gave another identifying
-- parameter a value that was never its default.
with ran as (
    select instance_id, spec::text from executions where spec::text like '%"schedule":{%'
    union all
    select i.id, s.spec::text from instances i
    join pruned_specs s on (s.namespace, s.digest) = (i.namespace, i.outcome ->> 'spec')
    where s.spec::text like '%"schedule":{%'
), specs as materialized (
    -- PostgreSQL cannot look into JSON that holds a NUL.
    select i.id, i.namespace, i.job, replace(spec, '\u0000', '\u0020')::jsonb as spec
    from ran join instances i on i.id = instance_id
), defaults as materialized (
    select distinct namespace, job, parameter ->> 'name' as name, parameter ->> 'value' as value,
        coalesce(parameter ->> 'type', 'string') = 'string'
            or parameter ->> 'value' ~ '^(0|-?[1-9][0-9]*|[0-9]{4}-[0-9]{2}-[0-9]{2}|true|false)$' as is_canonical
    from specs, jsonb_array_elements(spec -> 'parameters') parameter
), scheduled as (
    select distinct id, spec -> 'schedule' ->> 'parameter' as parameter from specs
)
update instances i set scheduled_time = i.parameters ->> s.parameter
from scheduled s
where s.id = i.id and not exists (
    select from jsonb_each_text(i.parameters) given
    where given.key <> s.parameter and not exists (
        select from defaults d
        where (d.namespace, d.job, d.name) = (i.namespace, i.job, given.key)
            -- An instance has 1.1 for a default of 1.10, which counts as equal here rather than run again.
            and (d.value = given.value or not d.is_canonical)));

-- Whether fewer than `concurrency` of a job's executions are under way. Callers take turns until they commit, so two
-- cannot both take the last place. The lock is on a row, since any role could hold an advisory lock.
create function has_room(job_namespace text, job_name text, concurrency integer) returns boolean
language plpgsql strict set search_path = tranche_repository, pg_temp as $$
begin
    perform from origin for update;
    return concurrency > (
        select count(*) from executions where (namespace, job) = (job_namespace, job_name) and end_time is null);
end $$;
revoke execute on function has_room from public;
