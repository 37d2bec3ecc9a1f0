
-- What a job's watcher last said of itself. Its row is also the lock under which arrivals are added.
create table inboxes (
    namespace text not null,
    job text not null,
    -- Notifications name it, as they name an instance.
    id uuid not null unique default gen_random_uuid(),
    watcher text,
    heartbeat timestamptz,
    report jsonb,
    primary key (namespace, job)
);

-- A file that was ready in an inbox. A row whose file has rows in a target is never pruned, like its instance's outcome:
-- it is what keeps that content from being loaded again. Any other row goes once it has an outcome and its file has left.
create table arrivals (
    id bigint generated always as identity primary key,
    namespace text not null,
    job text not null,
    -- It rises with each change, so that a watcher that was frozen cannot act on what it saw before.
    revision integer not null default 0,
    -- The inbox's `path` that the file was last seen under.
    source text not null,
    path text not null,
    digest text not null,
    -- What the file held before it was corrected, if some of that may have been committed.
    earlier_digests text[],
    -- Tells without reading the file that it still has that content. Null once it has left.
    version text,
    -- The instance. A repeated file has none, and the run 0.
    parameters jsonb not null,
    key text not null,
    run integer not null,
    -- The instance's latest attempt when the file last changed.
    changed_after integer not null default 0,
    outcome text check (outcome in ('Loaded', 'Repeated', 'Abandoned')),
    has_records boolean not null default false,
    -- Where the file is being moved to.
    target text
);
-- A path may be too long for an index. If these all began with the job, a planner that has no statistics yet would take
-- one for another, and go through all of the job's rows for each file.
create index on arrivals (hashtext(path), namespace, job, id);
create index on arrivals (digest, namespace, job, hashtext(path));
create index on arrivals using gin (earlier_digests) where earlier_digests is not null;
create index on arrivals (key, run, namespace, job);
create index open_arrivals on arrivals (namespace, job, id) where outcome is null;
create index unmoved_arrivals on arrivals (namespace, job, id)
where outcome is not null and (version is not null or target is not null);

alter table inboxes enable row level security;
alter table arrivals enable row level security;
create policy own_namespace on inboxes for select using (namespace = (select own_namespace()));
create policy own_namespace on arrivals for select using (namespace = (select own_namespace()));
grant select on inboxes, arrivals to public;

-- Locks a job's inbox, and returns its id, or null for a caller of another namespace.
create function held_inbox(job_namespace text, job_name text) returns uuid
language plpgsql set search_path = tranche_repository, pg_temp as $$
declare
    held uuid;
begin
    if job_namespace = own_namespace() or pg_has_role(session_user, current_user, 'member') then
        insert into inboxes values (job_namespace, job_name) on conflict (namespace, job) do nothing;
        select id into held from inboxes where (namespace, job) = (job_namespace, job_name) for no key update;
    end if;
    return held;
end $$;
revoke execute on function held_inbox from public;

create function report_inbox(job_namespace text, job_name text, reporter text, new_report jsonb) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held uuid := held_inbox(job_namespace, job_name);
begin
    perform pg_notify('tranche', id::text) from inboxes
    where id = held and (watcher, report) is distinct from (reporter, new_report);
    update inboxes set watcher = reporter, heartbeat = clock_timestamp(), report = new_report where id = held;
    return held is not null;
end $$;

-- `last_id` and `last_revision` are those of the path's latest arrival when the caller judged the file. If that has
-- changed since, or the instance has been started by other means, nothing is added.
create function add_arrival(job_namespace text, job_name text, file jsonb, last_id bigint, last_revision integer)
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held uuid := held_inbox(job_namespace, job_name);
    given arrivals := jsonb_populate_record(null::arrivals, file);
    latest arrivals;
begin
    select * into latest from arrivals
    where (namespace, job, hashtext(path), path) = (job_namespace, job_name, hashtext(given.path), given.path)
    order by id desc limit 1;
    if held is null or (latest.id, latest.revision) is distinct from (last_id, last_revision) or exists (
        select from instances i
        where (namespace, job, key, run) = (job_namespace, job_name, given.key, given.run) and (
            outcome is not null
            or exists (select from executions where instance_id = i.id and phase not in ('Failed', 'Stopped'))))
    then
        return false;
    end if;
    update arrivals set version = null, revision = revision + 1 where id = latest.id;
    insert into arrivals (namespace, job, source, path, digest, version, parameters, key, run, outcome)
    values (job_namespace, job_name, given.source, given.path, given.digest, given.version, given.parameters, given.key,
        given.run, case when given.run = 0 then 'Repeated' end);
    perform pg_notify('tranche', held::text);
    return true;
end $$;

-- Whether records of an instance's file may be in sight. Its counters do not tell: they lag behind a runner that is lost.
create function may_have_loaded(instance uuid) returns boolean
language plpgsql stable set search_path = tranche_repository, pg_temp as $$
begin
    return exists (select from deliveries where instance_id = instance and record ->> 'stage' <> 'Hidden') or exists (
        select from step_bindings b where instance_id = instance and (
            select (context ->> 'loadsArrival')::boolean from step_executions s
            where (s.instance_id, s.step) = (instance, b.step) order by attempt desc limit 1));
end $$;
revoke execute on function may_have_loaded from public;

-- Sets those of `source`, `digest`, `version`, `changed_after` and `target` that `change` has.
create function update_arrival(job_namespace text, job_name text, arrival bigint, known_revision integer, change jsonb)
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held uuid := held_inbox(job_namespace, job_name);
begin
    update arrivals a
    set revision = revision + 1, (source, digest, version, changed_after, target) = (
        select source, digest, version, changed_after, target from jsonb_populate_record(a, change)),
        earlier_digests = case when change ->> 'digest' <> digest and may_have_loaded(
                (select id from instances i where (i.namespace, i.job, i.key, i.run) = (a.namespace, a.job, a.key, a.run)))
            then array_append(earlier_digests, digest) else earlier_digests end
    where (id, namespace, job, revision) = (arrival, job_namespace, job_name, known_revision) and held is not null;
    if found and change ? 'changed_after' then
        perform pg_notify('tranche', held::text);
    end if;
    return found;
end $$;

-- Records that the files with these versions are no longer there.
create function forget_arrivals(job_namespace text, job_name text, versions jsonb) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held uuid := held_inbox(job_namespace, job_name);
begin
    update arrivals set version = null, revision = revision + 1
    where (namespace, job) = (job_namespace, job_name) and held is not null and target is null
        and version in (select jsonb_array_elements_text(versions));
    return held is not null;
end $$;

create function drop_arrival() returns trigger
language plpgsql set search_path = tranche_repository, pg_temp as $$
begin
    delete from arrivals where id = new.id;
    return null;
end $$;
revoke execute on function drop_arrival from public;
create trigger drop_arrival after update on arrivals for each row
when (new.outcome <> 'Loaded' and not new.has_records and new.version is null and new.target is null)
execute function drop_arrival();

-- An arrival gets its outcome in the transaction that gives its instance one. Each commit of a step that reads the file
-- names the content that it came from. If that is not the content that lies there now, the file is still to be loaded.
create function close_arrival() returns trigger
language plpgsql set search_path = tranche_repository, pg_temp as $$
declare
    arrival bigint := (
        select a.id from instances i join arrivals a using (namespace, job, key, run)
        where i.id = new.instance_id and a.outcome is null);
    loaded text;
    is_filled boolean;
begin
    if arrival is null or exists (select from executions where instance_id = new.instance_id and attempt > new.attempt) then
        return null;
    end if;
    select min(content ->> 'digest') filter (where phase = 'Completed' or new.phase = 'Abandoned'),
        coalesce(bool_or(read > 0 or (content -> 'isOpaque')::boolean), false)
    into loaded, is_filled
    from (
        select distinct on (step) step, phase, read, context::jsonb -> 'content' as content
        from step_executions where instance_id = new.instance_id order by step, attempt desc) latest
    where content is not null and (
        phase = 'Completed' or step in (select step from step_bindings where instance_id = new.instance_id));
    update arrivals
    set outcome = case new.phase when 'Completed' then 'Loaded' else 'Abandoned' end,
        has_records = case new.phase when 'Completed' then is_filled else may_have_loaded(new.instance_id) end,
        digest = coalesce(loaded, digest), version = case when coalesce(loaded, digest) = digest then version end,
        revision = revision + 1
    where id = arrival;
    perform pg_notify('tranche', new.instance_id::text);
    return null;
end $$;
revoke execute on function close_arrival from public;
create trigger close_arrival after update of phase on executions
for each row when (new.phase in ('Completed', 'Abandoned') and old.phase <> new.phase) execute function close_arrival();
