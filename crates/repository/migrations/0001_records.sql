-- Run with the search path set to tranche_repository.

create table namespaces (
    name text primary key,
    role name not null unique,
    password text not null
);

-- An instance's id is a digest of this and of its identity. So a repository that is restored from before an instance
-- gives it the same id again, and finds its checkpoints in the targets, while another repository does not.
create table origin as select gen_random_uuid() as salt;

create table instances (
    id uuid primary key,
    namespace text not null,
    job text not null,
    key text not null,
    run integer not null,
    parameters jsonb not null,
    create_time timestamptz not null default now(),
    -- Once its executions are pruned: how the last one ended.
    outcome jsonb
);
-- The id makes these unique. A second unique index would fail one of two launches that come at once.
create index on instances (namespace, job, key, run);
create index on instances (namespace, job, create_time);

-- What pruned instances ran. Those of a schedule share one.
create table pruned_specs (
    namespace text not null,
    digest text not null,
    spec json not null,
    primary key (namespace, digest)
);

create table executions (
    id uuid primary key,
    namespace text not null,
    job text not null,
    instance_id uuid not null references instances on delete cascade,
    attempt integer not null,
    phase text not null default 'Pending',
    cause text not null,
    request json not null,
    spec json not null,
    parameters jsonb not null,
    folder text not null,
    owner text,
    heartbeat timestamptz,
    lost boolean not null default false,
    reason text,
    message text,
    detail text,
    create_time timestamptz not null default now(),
    start_time timestamptz,
    end_time timestamptz,
    last_updated timestamptz not null default now(),
    -- When a step last started, got further or ended. A retry or a heartbeat does not move it.
    progress_time timestamptz not null default now(),
    -- This is what consumes a request to start once, however many launchers see it.
    unique (instance_id, attempt),
    check (case when end_time is null then phase in ('Pending', 'Running', 'Stopping')
        else phase in ('Stopped', 'Completed', 'Failed', 'Abandoned') end)
);
create unique index one_active_execution on executions (instance_id) where end_time is null;
create index active_executions_of_job on executions (namespace, job) where end_time is null;
create index final_executions on executions (end_time) where phase in ('Completed', 'Abandoned');

-- Counters are totals of the instance, mirrored from the checkpoint in the step's target.
create table step_executions (
    namespace text not null,
    instance_id uuid not null,
    attempt integer not null,
    step text not null,
    phase text not null,
    exit_code text,
    percent smallint,
    commits bigint not null,
    read bigint not null,
    written bigint not null,
    filtered bigint not null,
    skipped bigint not null,
    retries bigint not null,
    errors json not null default '{}',
    context json not null,
    start_time timestamptz not null default clock_timestamp(),
    end_time timestamptz,
    primary key (instance_id, step, attempt),
    foreign key (instance_id, attempt) references executions (instance_id, attempt) on delete cascade
);

-- Where a step's checkpoint is, and the settings that it is valid under. Written before the step's first commit.
create table step_bindings (
    namespace text not null,
    instance_id uuid not null references instances on delete cascade,
    step text not null,
    binding json not null,
    primary key (instance_id, step)
);

-- Who works on each partition of a step, in the execution that last offered it. The checkpoints are in the target.
create table partitions (
    namespace text not null,
    instance_id uuid not null references instances on delete cascade,
    step text not null,
    number integer not null,
    attempt integer not null,
    claim integer not null default 0,
    worker text,
    slot integer,
    heartbeat timestamptz,
    ending json,
    primary key (instance_id, step, number)
);

-- What must surround a file's skipped records to make them a loadable file again.
create table skip_sources (
    namespace text not null,
    instance_id uuid not null references instances on delete cascade,
    step text not null,
    file text not null,
    framing json not null,
    primary key (instance_id, step, file)
);

-- A skip that is not committed is a bad record of the chunk that failed.
create table skips (
    namespace text not null,
    instance_id uuid not null,
    step text not null,
    committed boolean not null,
    ordinal bigint not null,
    attempt integer not null,
    file text not null,
    line bigint not null,
    phase text not null,
    class text not null,
    field text,
    message text not null,
    detail text,
    raw bytea not null,
    parents json,
    primary key (instance_id, step, committed, ordinal)
);

-- A namespace's role reads its own records under row-level security, and writes only through the functions below.

create function own_namespace() returns text
language sql stable security definer set search_path = tranche_repository, pg_temp
return (select name from namespaces where role = session_user);

do $$
declare
    records text;
begin
    foreach records in array array[
        'instances', 'pruned_specs', 'executions', 'step_executions', 'step_bindings', 'partitions', 'skip_sources', 'skips']
    loop
        execute format('alter table %I enable row level security', records);
        execute format(
            'create policy own_namespace on %I for select using (namespace = (select own_namespace()))', records);
        execute format('grant select on %I to public', records);
    end loop;
end $$;

-- Locks an execution for the runner that has claimed it. Returns nulls once the execution has ended.
create function held_execution(execution uuid, runner text) returns executions
language sql set search_path = tranche_repository, pg_temp
begin atomic
    select * from executions
    where id = execution and end_time is null and coalesce(owner, runner) = runner
        and (namespace = own_namespace() or pg_has_role(session_user, current_user, 'member'))
    for no key update;
end;
revoke execute on function held_execution from public;

-- The first heartbeat claims the execution. Returns its phase, or null if the runner may not go on.
create function heartbeat(execution uuid, runner text, note text) returns text
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
    new_phase text := case held.phase when 'Pending' then 'Running' else held.phase end;
    is_news boolean := held.start_time is null or held.message is distinct from note;
begin
    if held.id is null then
        return null;
    end if;
    update executions
    set owner = runner, heartbeat = clock_timestamp(), phase = new_phase, message = note,
        start_time = coalesce(start_time, now()), last_updated = case when is_news then now() else last_updated end
    where id = held.id;
    if is_news then
        perform pg_notify('tranche', held.instance_id::text);
    end if;
    return new_phase;
end $$;

create function record_step(execution uuid, runner text, record json) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
    round integer := record -> 'context' ->> 'round';
    earlier step_executions;
    latest step_executions;
begin
    if held.id is null then
        return false;
    end if;
    select * into earlier from step_executions
    where instance_id = held.instance_id and step = record ->> 'name' order by attempt desc limit 1;
    insert into step_executions (
        namespace, instance_id, attempt, step, phase, exit_code, percent, commits,
        read, written, filtered, skipped, retries, errors, context, end_time)
    select held.namespace, held.instance_id, held.attempt, name, phase, "exitCode", percent, commits,
        read, written, filtered, skipped, retries, errors, context,
        case when phase <> 'Running' then clock_timestamp() end
    from json_to_record(record) as r (
        name text, phase text, "exitCode" text, percent smallint, commits bigint,
        read bigint, written bigint, filtered bigint, skipped bigint, retries bigint, errors json, context json)
    on conflict (instance_id, step, attempt) do update
    set (phase, exit_code, percent, commits, read, written, filtered, skipped, retries, errors, context, end_time) = (
        excluded.phase, excluded.exit_code, excluded.percent, excluded.commits, excluded.read, excluded.written,
        excluded.filtered, excluded.skipped, excluded.retries, excluded.errors, excluded.context, excluded.end_time)
    where step_executions.end_time is null
    returning * into latest;
    -- A step that starts again from its beginning counts its skips from zero, once it has committed anew.
    if (record ->> 'commits')::bigint > (
        select commits from step_executions
        where instance_id = held.instance_id and step = record ->> 'name' and attempt < round
        order by attempt desc limit 1)
    then
        delete from skips where instance_id = held.instance_id and step = record ->> 'name' and attempt < round;
    end if;
    if latest.read > 0 or latest.retries > 0 then
        perform add_to_totals(held.job, earlier, latest);
    end if;
    update executions set last_updated = now(), progress_time = case
        when (latest.attempt, latest.phase, latest.commits, latest.percent)
            is distinct from (earlier.attempt, earlier.phase, earlier.commits, earlier.percent)
        then now() else progress_time end
    where id = held.id;
    perform pg_notify('tranche', held.instance_id::text);
    return true;
end $$;

-- A null binding says that the step has committed nothing, and may change freely.
create function bind_step(execution uuid, runner text, step_name text, new_binding json) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    if held.id is null then
        return false;
    end if;
    delete from step_bindings where instance_id = held.instance_id and step = step_name;
    insert into step_bindings
    select held.namespace, held.instance_id, step_name, new_binding where new_binding is not null;
    return true;
end $$;

-- Storing the same skips twice changes nothing. An empty batch that is not committed clears those of failed chunks.
-- Each array has an entry for each skip, in the order of their ordinals. JSON and ON CONFLICT would take twice as long.
create function store_skips(
    execution uuid, runner text, step_name text, are_committed boolean, framings json, ordinals bigint[],
    attempts integer[], files text[], lines bigint[], phases text[], classes text[], fields text[], messages text[],
    details text[], raws bytea[], parent_lists text[])
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
    lowest bigint := ordinals[1];
    highest bigint := ordinals[cardinality(ordinals)];
begin
    if held.id is null then
        return false;
    end if;
    if not are_committed and cardinality(ordinals) = 0 then
        delete from skips where instance_id = held.instance_id and step = step_name and not committed;
    end if;
    insert into skip_sources
    select held.namespace, held.instance_id, step_name, key, value from json_each(framings)
    on conflict (instance_id, step, file) do update set framing = excluded.framing;
    delete from skips
    where (instance_id, step, committed) = (held.instance_id, step_name, are_committed)
        and ordinal between lowest and highest and attempt < attempts[array_position(ordinals, ordinal)];
    insert into skips
    select held.namespace, held.instance_id, step_name, are_committed, ordinal, attempt, file, line, phase, class,
        field, message, detail, raw, parents::json
    from unnest(ordinals, attempts, files, lines, phases, classes, fields, messages, details, raws, parent_lists)
        as s (ordinal, attempt, file, line, phase, class, field, message, detail, raw, parents)
    where ordinal not in (
        select ordinal from skips
        where (instance_id, step, committed) = (held.instance_id, step_name, are_committed)
            and ordinal between lowest and highest);
    return true;
end $$;

create function end_execution(execution uuid, runner text, ending json) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    if held.id is null then
        return false;
    end if;
    update executions
    set phase = ending ->> 'phase', reason = ending ->> 'reason', message = ending ->> 'message',
        detail = ending ->> 'detail', lost = (ending ->> 'lost')::boolean, end_time = now(), last_updated = now()
    where id = held.id;
    update step_executions
    set phase = ending ->> 'phase', exit_code = upper(ending ->> 'phase'), end_time = now()
    where instance_id = held.instance_id and attempt = held.attempt and end_time is null;
    insert into totals values (held.namespace, held.job, '', 'executions', ending ->> 'phase', 1)
    on conflict (namespace, job, step, counter, class) do update set value = totals.value + 1, last_updated = now();
    perform pg_notify('tranche', held.instance_id::text);
    return true;
end $$;

-- Offering again in the same execution changes nothing. A partition's claim number goes on growing across executions.
create function offer_partitions(execution uuid, runner text, step_name text, count integer) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    if held.id is null then
        return false;
    end if;
    insert into partitions (namespace, instance_id, step, number, attempt)
    select held.namespace, held.instance_id, step_name, n, held.attempt from generate_series(0, least(count, 256) - 1) n
    on conflict (instance_id, step, number) do update
    set attempt = excluded.attempt, worker = null, slot = null, heartbeat = null, ending = null
    where partitions.attempt < excluded.attempt;
    return true;
end $$;

-- The runner's own threads have no worker name and no heartbeat: they live as long as the execution.
create function take_partition(execution uuid, runner text, step_name text, taker text, thread integer, lapse interval)
returns json
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
    hold json;
begin
    update partitions
    set worker = taker, slot = thread, claim = claim + 1, heartbeat = case when taker is not null then now() end
    where (instance_id, step, number) = (
        select instance_id, step, number from partitions, lateral (
            select (worker, slot) is not distinct from (taker, thread) as is_own) own
        where (instance_id, step, attempt) = (held.instance_id, step_name, held.attempt) and ending is null
            and (is_own or slot is null or heartbeat < now() - lapse)
        order by is_own desc, number limit 1)
    returning json_build_object('number', number, 'claim', claim) into hold;
    return hold;
end $$;

create function end_partition(execution uuid, runner text, step_name text, n integer, own_claim integer, result json)
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    update partitions set ending = result, slot = null, heartbeat = null
    where (instance_id, step, number, attempt, claim) = (held.instance_id, step_name, n, held.attempt, own_claim);
    return held.id is not null;
end $$;

-- Returns the execution's phase, or null once the step that the worker helps with is no longer running.
create function worker_heartbeat(execution uuid, runner text, step_name text, taker text) returns text
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    update partitions set heartbeat = clock_timestamp()
    where (instance_id, step, worker) = (held.instance_id, step_name, taker) and slot is not null;
    return (
        select held.phase from step_executions
        where (instance_id, step, attempt) = (held.instance_id, step_name, held.attempt) and end_time is null);
end $$;
