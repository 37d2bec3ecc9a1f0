-- The end of `message` that says what to do. Runners of earlier releases leave it null.
alter table executions add column remedy text;

create or replace function end_execution(execution uuid, runner text, ending json) returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
    is_lost boolean := ending ->> 'lost';
begin
    if held.id is null then
        return false;
    end if;
    update executions
    set phase = ending ->> 'phase', reason = ending ->> 'reason', message = ending ->> 'message',
        remedy = ending ->> 'remedy', detail = ending ->> 'detail', lost = is_lost, end_time = now(), last_updated = now()
    where id = held.id;
    -- A runner that died did no work after its last sign of life, however much later that was noticed.
    update step_executions
    set phase = ending ->> 'phase', exit_code = upper(ending ->> 'phase'),
        end_time = case when is_lost then greatest(start_time, held.heartbeat, held.progress_time) else now() end
    where instance_id = held.instance_id and attempt = held.attempt and end_time is null;
    insert into totals values (held.namespace, held.job, '', 'executions', ending ->> 'phase', 1)
    on conflict (namespace, job, step, counter, class) do update set value = totals.value + 1, last_updated = now();
    perform pg_notify('tranche', held.instance_id::text);
    return true;
end $$;

-- A body that is text is read anew at each call, so it returns the columns that later migrations add.
create or replace function held_execution(execution uuid, runner text) returns executions
language sql set search_path = tranche_repository, pg_temp as $$
    select * from executions
    where id = execution and end_time is null and coalesce(owner, runner) = runner
        and (namespace = own_namespace() or pg_has_role(session_user, current_user, 'member'))
    for no key update
$$;

create or replace view execution_history with (security_invoker) as
select e.instance_id, e.namespace, e.job, e.parameters, i.run, e.attempt, e.phase, e.reason, e.message, e.detail,
    e.create_time, e.start_time, e.end_time,
    case when e.remedy is not null then rtrim(left(e.message, -length(e.remedy))) when e.phase = 'Failed' then e.message end
        as cause,
    e.remedy
from executions e join instances i on i.id = e.instance_id;
