
-- Where each instance stands, and each scheduled time that has had none. A job's history is listed, searched and
-- counted from this one table, which pruning leaves alone.
create table history_entries (
    id bigint generated always as identity primary key,
    namespace text not null,
    job text not null,
    -- Null for a time that is owed or passed over. Its `key`, `run` and `parameters` are those that it would have had.
    instance_id uuid unique references instances on delete cascade,
    key text not null,
    run integer not null,
    parameters jsonb not null,
    -- What the schedule's parameter holds, if this is a scheduled time's work.
    value text,
    -- Null until the schedule has come to it.
    scheduled_time timestamptz,
    due_time timestamptz,
    -- What the history is ordered by: the time in `value`, or else when the instance was created.
    place timestamptz not null,
    -- That of the latest execution, or else Owed or PassedOver.
    phase text not null,
    reason text,
    message text,
    remedy text,
    -- What the JobInstance says where no execution does, as when a person has stopped it before it ran.
    hold jsonb,
    -- Whether a higher run of the same work has been launched.
    is_redone boolean not null default false,
    attempt integer not null default 0,
    start_time timestamptz,
    end_time timestamptz,
    seconds double precision,
    read bigint not null default 0,
    written bigint not null default 0,
    skipped bigint not null default 0,
    is_open boolean not null generated always as (
        phase not in ('Completed', 'Abandoned', 'PassedOver') and not is_redone) stored,
    words text not null generated always as (lower(
        replace(parameters::text, '": "', '=') || ' ' || coalesce(hold ->> 'reason', reason, '') || ' '
            || coalesce(hold ->> 'message', message, ''))) stored
);
create index on history_entries (namespace, job, place, id);
create index on history_entries (value, namespace, job) where value is not null;
create index completed_times on history_entries (namespace, job, place) where value is not null and phase = 'Completed';
create unique index one_gap on history_entries (value, job, namespace) where instance_id is null;
create index open_entries on history_entries (namespace, job, place) where is_open;

-- How far a job's times are recorded. Its row is also the lock under which a time gets its entry.
create table schedules (
    namespace text not null,
    job text not null,
    -- Names the spec under which all times before `first_unrecorded` were recorded.
    version text not null default '',
    first_unrecorded timestamptz,
    due_within_ms bigint,
    primary key (namespace, job)
);

alter table history_entries enable row level security;
alter table schedules enable row level security;
create policy own_namespace on history_entries for select using (namespace = (select own_namespace()));
create policy own_namespace on schedules for select using (namespace = (select own_namespace()));
grant select on history_entries, schedules to public;

-- Null for text that is no date or timestamp of our era, which a cast would refuse.
create function place_of(value text) returns timestamptz
language sql stable
return case
    when value ~ '^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}$' then (value || 'T00:00Z')::timestamptz
    when value ~ '^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z$' then value::timestamptz end;
revoke execute on function place_of from public;

create function lock_schedule(job_namespace text, job_name text) returns schedules
language sql set search_path = tranche_repository, pg_temp as $$
    insert into schedules values (job_namespace, job_name) on conflict (namespace, job) do nothing;
    select * from schedules where (namespace, job) = (job_namespace, job_name) for no key update;
$$;
revoke execute on function lock_schedule from public;

-- How long an instance's ended attempts have worked, and its committed totals.
create function work_of(instance uuid)
returns table (start_time timestamptz, seconds double precision, read bigint, written bigint, skipped bigint)
language sql stable as $$
    select * from (
        -- A runner that died did no work after its last heartbeat.
        select min(start_time), extract(epoch from sum(
            case when lost then coalesce(heartbeat, start_time) else end_time end - start_time))::double precision
        from executions where instance_id = instance
    ) times, (
        select coalesce(sum(read), 0)::bigint, coalesce(sum(written), 0)::bigint, coalesce(sum(skipped), 0)::bigint
        from (
            select distinct on (step) read, written, skipped from step_executions
            where instance_id = instance order by step, attempt desc) latest
    ) counters
$$;
revoke execute on function work_of from public;

-- Gives a launched instance its entry, which takes the place of its scheduled time's.
create function add_entry(i instances) returns void
language plpgsql set search_path = tranche_repository, pg_temp as $$
declare
    scheduled timestamptz;
    due timestamptz;
begin
    if i.scheduled_time is not null then
        perform lock_schedule(i.namespace, i.job);
        -- Work that has completed once is not late when it is done again.
        select max(scheduled_time), case when not bool_or(phase = 'Completed') then max(due_time) end into scheduled, due
        from history_entries where (value, namespace, job) = (i.scheduled_time, i.namespace, i.job);
        delete from history_entries
        where (value, job, namespace) = (i.scheduled_time, i.job, i.namespace) and instance_id is null;
    end if;
    insert into history_entries as h (
        namespace, job, instance_id, key, run, parameters, value, scheduled_time, due_time, place, phase, is_redone)
    values (i.namespace, i.job, i.id, i.key, i.run, i.parameters, i.scheduled_time, scheduled, due,
        coalesce(place_of(i.scheduled_time), i.create_time), 'Pending',
        exists (select from instances where (namespace, job, key) = (i.namespace, i.job, i.key) and run > i.run))
    on conflict (instance_id) do update
    set (value, scheduled_time, due_time, place) = (excluded.value, scheduled, due, excluded.place)
    where h.value is null and excluded.value is not null;
    if i.run > 1 then
        update history_entries set is_redone = true where not is_redone and instance_id = any(array(
            select id from instances where (namespace, job, key) = (i.namespace, i.job, i.key) and run < i.run));
    end if;
end $$;
revoke execute on function add_entry from public;

create function update_entry() returns trigger
language plpgsql set search_path = tranche_repository, pg_temp as $$
begin
    if tg_op = 'INSERT' then
        perform add_entry(i) from instances i where id = new.instance_id;
    end if;
    update history_entries
    set phase = new.phase, attempt = new.attempt, end_time = new.end_time, hold = null, reason = new.reason,
        message = case when new.end_time is not null then new.message end, remedy = new.remedy,
        (start_time, seconds, read, written, skipped) = (select * from work_of(new.instance_id))
    where instance_id = new.instance_id and attempt <= new.attempt;
    return null;
end $$;
revoke execute on function update_entry from public;
create trigger add_entry after insert on executions for each row execute function update_entry();
create trigger update_entry after update of phase on executions
for each row when (old.phase <> new.phase) execute function update_entry();

-- Records times that have come. One that has had an instance, under one of its `values` or its key, stays that
-- instance's. Any other is owed, or passed over if it has a `reason`.
create function record_times(job_namespace text, job_name text, progress json, times json) returns void
language plpgsql set search_path = tranche_repository, pg_temp as $$
declare
    earlier schedules := lock_schedule(job_namespace, job_name);
    later schedules := json_populate_record(earlier, progress);
    allowed interval := later.due_within_ms * interval '1 millisecond';
    t record;
    launched bigint[];
begin
    for t in select * from json_to_recordset(times) as given (
        time timestamptz, value text, "values" text[], key text, run integer, parameters jsonb, reason text, message text)
    loop
        launched := array(
            select id from history_entries
            where value = any(t."values") and (namespace, job) = (job_namespace, job_name) and instance_id is not null
            union
            select h.id from instances i join history_entries h on h.instance_id = i.id
            where (i.namespace, i.job, i.key) = (job_namespace, job_name, t.key));
        if cardinality(launched) > 0 then
            delete from history_entries
            where (value, job, namespace) = (t.value, job_name, job_namespace) and instance_id is null;
            update history_entries
            set value = coalesce(value, t.value), place = coalesce(place_of(coalesce(value, t.value)), place),
                scheduled_time = t.time, due_time = case when is_open and not exists (
                    select from history_entries where id = any(launched) and phase = 'Completed')
                then date_trunc('second', t.time + allowed) end
            where id = any(launched) and scheduled_time is null;
        else
            insert into history_entries (
                namespace, job, key, run, parameters, value, scheduled_time, due_time, place, phase, reason, message)
            values (job_namespace, job_name, t.key, t.run, t.parameters, t.value, t.time,
                case when t.reason is null then date_trunc('second', t.time + allowed) end,
                coalesce(place_of(t.value), t.time),
                case when t.reason is null then 'Owed' else 'PassedOver' end, t.reason, t.message)
            on conflict (value, job, namespace) where instance_id is null do update
            set (key, run, parameters, scheduled_time, due_time, phase, reason, message) = (
                    excluded.key, excluded.run, excluded.parameters, excluded.scheduled_time, excluded.due_time,
                    excluded.phase, excluded.reason, excluded.message),
                hold = case when excluded.phase = 'Owed' then history_entries.hold end;
        end if;
    end loop;
    if later.due_within_ms is distinct from earlier.due_within_ms then
        update history_entries h set due_time = date_trunc('second', scheduled_time + allowed)
        where (namespace, job) = (job_namespace, job_name) and is_open and not exists (
            select from history_entries
            where (value, namespace, job) = (h.value, job_namespace, job_name) and phase = 'Completed');
    end if;
    update schedules
    set (version, first_unrecorded, due_within_ms) = (later.version, later.first_unrecorded, later.due_within_ms)
    where (namespace, job) = (job_namespace, job_name);
end $$;
revoke execute on function record_times from public;

insert into history_entries (
    namespace, job, instance_id, key, run, parameters, value, place, is_redone, phase, reason, message, attempt, end_time,
    start_time, seconds, read, written, skipped)
select i.namespace, i.job, i.id, i.key, i.run, i.parameters, i.scheduled_time,
    coalesce(place_of(i.scheduled_time), i.create_time), i.run < max(i.run) over (partition by i.namespace, i.job, i.key),
    coalesce(e.phase, o.phase), coalesce(e.reason, o.reason), case when e.end_time is not null then e.message end,
    coalesce(e.attempt, o.attempt, 1), coalesce(e.end_time, o.end_time), coalesce(w.start_time, o.start_time),
    coalesce(w.seconds, extract(epoch from o.end_time - o.start_time)),
    coalesce(pruned.read, w.read), coalesce(pruned.written, w.written), coalesce(pruned.skipped, w.skipped)
from instances i
left join lateral (select * from executions where instance_id = i.id order by attempt desc limit 1) e on true
left join jsonb_to_record(i.outcome) as o (
    phase text, reason text, attempt integer, start_time timestamptz, end_time timestamptz, steps jsonb) on true,
work_of(i.id) w, lateral (
    select sum(read) as read, sum(written) as written, sum(skipped) as skipped
    from jsonb_to_recordset(o.steps) as step (read bigint, written bigint, skipped bigint)) pruned
where coalesce(e.phase, o.phase) is not null
order by i.create_time;

-- A failed time whose JobInstance was deleted now gets it back. Someone may have done its work by hand, so it comes back
-- suspended. The operator lifts this where the JobInstance is still there.
update history_entries set hold = jsonb_build_object(
    'phase', phase, 'reason', coalesce(reason, ''), 'message', coalesce(message, ''), 'suspend', true)
where value is not null and is_open and phase = 'Failed';

create view job_history with (security_invoker) as
select instance_id, namespace, job, parameters, run, scheduled_time, due_time,
    coalesce(hold ->> 'phase', phase) as outcome, coalesce(hold ->> 'reason', reason) as reason,
    coalesce(hold ->> 'message', message) as message, is_redone, start_time, end_time, seconds, read, written, skipped
from history_entries;
grant select on job_history to public;
