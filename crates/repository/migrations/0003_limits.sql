-- What an execution holds until it ends: places under the operator's limits, and a semaphore of its namespace.
-- `tranche run` takes no place.
alter table executions add column places integer not null default 1, add column semaphore text;
update executions set places = 0 where end_time is null and request::text = 'null';

-- Whether another execution would stay within the limits, of which a null is none. Callers take turns as in `has_room`.
create function is_within_limits(
    job_namespace text, wanted integer, wanted_semaphore text, semaphore_limit integer, total integer, per_namespace integer)
returns boolean
language plpgsql set search_path = tranche_repository, pg_temp as $$
begin
    if wanted_semaphore is null and total is null then
        return true;
    end if;
    perform from origin for update;
    return (
        select (count(*) filter (where (namespace, semaphore) = (job_namespace, wanted_semaphore)) < semaphore_limit
            and wanted + coalesce(sum(places), 0) <= total
            and wanted + coalesce(sum(places) filter (where namespace = job_namespace), 0) <= per_namespace) is not false
        from executions where end_time is null);
end $$;
revoke execute on function is_within_limits from public;
