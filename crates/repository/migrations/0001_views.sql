
-- The documented face of the records. Each runs with its reader's rights, so row-level security holds through it.

create view instance_history with (security_invoker) as
select i.id as instance_id, i.namespace, i.job, i.parameters, i.run,
    coalesce(e.phase, i.outcome ->> 'phase') as phase,
    coalesce(e.attempt, (i.outcome ->> 'attempt')::integer) as attempts,
    i.create_time, coalesce(e.end_time, (i.outcome ->> 'end_time')::timestamptz) as end_time,
    i.outcome is not null as is_pruned
from instances i left join lateral (
    select phase, attempt, end_time from executions where instance_id = i.id order by attempt desc limit 1
) e on true;

create view execution_history with (security_invoker) as
select e.instance_id, e.namespace, e.job, e.parameters, i.run, e.attempt, e.phase, e.reason, e.message, e.detail,
    e.create_time, e.start_time, e.end_time
from executions e join instances i on i.id = e.instance_id;

create view step_history with (security_invoker) as
select s.instance_id, s.namespace, i.job, i.parameters, i.run, s.attempt, s.step, s.phase, s.exit_code,
    s.read, s.written, s.filtered, s.skipped, s.retries, s.start_time, s.end_time
from step_executions s join instances i on i.id = s.instance_id;

create view skip_history with (security_invoker) as
select s.instance_id, s.namespace, i.job, i.parameters, i.run, s.attempt, s.step, s.committed, s.file, s.line,
    s.phase, s.class, s.field, s.message, s.detail, s.raw
from skips s join instances i on i.id = s.instance_id
where i.outcome is null;

grant select on instance_history, execution_history, step_history, skip_history to public;
