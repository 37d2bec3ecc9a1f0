
-- Sums over all of a job's instances, for metrics. They only grow, and pruning leaves them.
create table totals (
    namespace text not null,
    job text not null,
    -- Empty for `executions`, whose class is the phase that they ended in.
    step text not null,
    counter text not null,
    class text not null,
    value bigint not null,
    last_updated timestamptz not null default now(),
    primary key (namespace, job, step, counter, class)
);
alter table totals enable row level security;
create policy own_namespace on totals for select using (namespace = (select own_namespace()));
grant select on totals to public;

create function counts_of(s step_executions) returns table (counter text, class text, value bigint)
language sql immutable
begin atomic
    values ('read', '', s.read), ('written', '', s.written), ('filtered', '', s.filtered)
    union all
    select kind.key, by_class.key, by_class.value::bigint
    from json_each(s.errors) kind, json_each_text(kind.value) by_class
    where kind.key in ('retries', 'skips', 'exhausted');
end;
revoke execute on function counts_of from public;

-- Adds what a step's record has gained. One that starts over is stored with zeros first, and gains from there.
create function add_to_totals(job_name text, earlier step_executions, latest step_executions) returns void
language plpgsql set search_path = tranche_repository, pg_temp as $$
begin
    insert into totals (namespace, job, step, counter, class, value)
    select latest.namespace, job_name, latest.step, counter,
        -- Users make these classes up, so only the first ten of each counter are told apart.
        case when is_new and known + rank > 10 then 'other' else class end, sum(gain)
    from (
        select *, row_number() over (partition by counter, is_new order by class) as rank
        from (
            select counter, class, later.value - coalesce(sooner.value, 0) as gain
            from counts_of(latest) later left join counts_of(earlier) sooner using (counter, class)
        ) gains, lateral (
            select count(*) as known,
                gains.class ~ '^(custom|sqlstate)\.' and count(*) filter (where t.class = gains.class) = 0 as is_new
            from totals t
            where (t.namespace, t.job, t.step, t.counter) = (latest.namespace, job_name, latest.step, gains.counter)
                and t.class ~ '^(custom|sqlstate)\.'
        ) made_up
        where gain > 0
    ) ranked
    -- Instances that run side by side lock these rows in the same order.
    group by 4, 5 order by 4, 5
    on conflict (namespace, job, step, counter, class) do update
    set value = totals.value + excluded.value, last_updated = now();
end $$;
revoke execute on function add_to_totals from public;
