
-- Removes the committed skips of a round whose chunks the target has lost in a failover.
create function rewind_skips(
    execution uuid, runner text, step_name text, round integer, lowest bigint, highest bigint)
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    delete from skips
    where (instance_id, step, committed) = (held.instance_id, step_name, true)
        and ordinal between lowest and highest and attempt >= round;
    return held.id is not null;
end $$;

-- Offers a partition again in the same execution, or offers a new one.
create function reopen_partition(execution uuid, runner text, step_name text, n integer) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    if held.id is null or n not between 0 and 1023 then
        return false;
    end if;
    insert into partitions (namespace, instance_id, step, number, attempt)
    values (held.namespace, held.instance_id, step_name, n, held.attempt)
    on conflict (instance_id, step, number) do update
    set attempt = excluded.attempt, worker = null, slot = null, heartbeat = null, ending = null
    where partitions.attempt < excluded.attempt or partitions.ending is not null;
    return true;
end $$;
