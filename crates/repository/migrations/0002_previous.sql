
-- What a job's completed instances leave to the next one. Pruning does not touch it.
create table previous_values (
    namespace text not null,
    job text not null,
    -- Those of the instance that completed last.
    parameters jsonb not null,
    -- Under STEP.KEY, the latest value of each output that was not null. Under STEP/NAME, a counter. Under STEP, why
    -- the step had no outputs to give, or null.
    outputs jsonb not null,
    primary key (namespace, job)
);
alter table previous_values enable row level security;
create policy own_namespace on previous_values for select using (namespace = (select own_namespace()));
grant select on previous_values to public;

-- The job's row of previous_values when the instance first started, or a JSON null if there was none.
alter table instances add column previous jsonb;

-- An instance's entries for previous_values.outputs, each a stored constant. A step that has failed gives none, since
-- its totals are those of only a part of its input. Of a pruned instance only the counters are left.
create function outputs_of(instance instances) returns table (key text, value jsonb)
language sql stable set search_path = tranche_repository, pg_temp
begin atomic
    with latest as (
        (select distinct on (step) step as name, phase, context::jsonb, read, written, filtered, skipped, retries
        from step_executions where instance_id = instance.id order by step, attempt desc)
        union all
        select * from jsonb_to_recordset(instance.outcome -> 'steps') as pruned (
            name text, phase text, context jsonb,
            read bigint, written bigint, filtered bigint, skipped bigint, retries bigint)
    )
    select name || entry.suffix, entry.value
    from latest, lateral (
        select '', case when context -> 'outputs' ? 'refused' then context -> 'outputs' end
        union all
        select '.' || o.key, o.value
        from jsonb_each(jsonb_path_query_first(context, '$.outputs.map ? (@.type() == "object")')) o
        where o.value <> '"null"'
        union all
        select '.' || t.key, coalesce(
            t.value -> 'max', t.value -> 'min', jsonb_build_object('typed', jsonb_build_array('decimal', t.value)))
        from jsonb_each(jsonb_path_query_first(context, '$.totals ? (@.type() == "object")')) t
        where t.value <> 'null'
        union all
        select '/' || c.key, jsonb_build_object('typed', jsonb_build_array('int', c.value))
        from jsonb_each_text((to_jsonb(latest) - '{name,phase,context}'::text[])
            || coalesce(jsonb_path_query_first(context, '$.changes ? (@.type() == "object")'), '{}')) c
    ) as entry (suffix, value)
    where phase = 'Completed';
end;
revoke execute on function outputs_of from public;

-- This takes a while in a large repository, so it comes before the trigger, whose making holds up every heartbeat.
with completed as materialized (
    select instance_id as id, namespace, job, parameters, end_time from executions where phase = 'Completed'
    union all
    select id, namespace, job, coalesce(outcome -> 'parameters', parameters), (outcome ->> 'end_time')::timestamptz
    from instances where outcome ->> 'phase' = 'Completed'
), outputs as (
    select namespace, job, jsonb_object_agg(key, value) as outputs from (
        select distinct on (c.namespace, c.job, o.key) c.namespace, c.job, o.key, o.value
        from completed c join instances i using (id), outputs_of(i) o
        order by c.namespace, c.job, o.key, c.end_time desc) latest
    group by namespace, job
)
insert into previous_values
select namespace, job, parameters, coalesce(outputs, '{}')
from (select distinct on (namespace, job) * from completed order by namespace, job, end_time desc) latest
left join outputs using (namespace, job);

create function keep_previous_values(completed executions) returns void
language sql set search_path = tranche_repository, pg_temp
begin atomic
    insert into previous_values
    select completed.namespace, completed.job, completed.parameters, coalesce(jsonb_object_agg(o.key, o.value), '{}')
    from instances i, outputs_of(i) o where i.id = completed.instance_id
    on conflict (namespace, job) do update
    set parameters = excluded.parameters, outputs = previous_values.outputs || excluded.outputs;
end;
revoke execute on function keep_previous_values from public;

-- A trigger does it in the transaction that completes the instance, for a runner of any version.
create function on_completion() returns trigger
language plpgsql set search_path = tranche_repository, pg_temp as $$
begin
    perform keep_previous_values(new);
    return null;
end $$;
revoke execute on function on_completion from public;
create trigger on_completion after update of phase on executions
for each row when (new.phase = 'Completed' and old.phase <> 'Completed') execute function on_completion();

-- These may have completed during the migration. Taking some of them a second time, in order, changes nothing.
select keep_previous_values(e) from executions e
where phase = 'Completed' and end_time > now() - interval '1 minute' order by end_time;

-- Only an instance's first call changes anything.
create function fix_previous(execution uuid, runner text) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    update instances
    set previous = coalesce(
        (select to_jsonb(p) from previous_values p where (p.namespace, p.job) = (held.namespace, held.job)), 'null')
    where id = held.instance_id and previous is null;
    return held.id is not null;
end $$;
