
-- What each webhook is to be told, in order. The operator adds rows, and a pod in the job's namespace sends them.
create table notifications (
    number bigint generated always as identity primary key,
    namespace text not null,
    job text not null,
    -- The Secret's NAME/KEY.
    webhook text not null,
    -- The key of the instances that it is about, or '' for the job itself.
    subject text not null,
    event text not null,
    -- What tells two events of one kind apart, such as the attempt.
    occurrence text not null,
    -- Null once nothing is left to send.
    body json,
    tries integer not null default 0,
    problem text,
    create_time timestamptz not null default now(),
    next_try timestamptz not null default now()
);
create index on notifications (namespace, job, subject, webhook, number);
create index unsent_notifications on notifications (namespace, job, webhook, number) where body is not null;
alter table notifications enable row level security;
create policy own_namespace on notifications for select using (namespace = (select own_namespace()));
grant select on notifications to public;

-- Without a problem and a pause, the webhook has taken it.
create function record_try(notification bigint, new_problem text, pause_seconds integer) returns void
language sql security definer set search_path = tranche_repository, pg_temp
begin atomic
    update notifications
    set tries = tries + 1, problem = left(new_problem, 1000), body = case when pause_seconds is not null then body end,
        next_try = now() + make_interval(secs => coalesce(pause_seconds, 0))
    where number = notification and body is not null
        and (namespace = own_namespace() or pg_has_role(session_user, current_user, 'member'));
end;
