
-- The journal of a step's file reader, which says what each file held when it was read. It is copied here as the step
-- ends, for `move` and for a later launch to compare with. A page is a JSON list of lists of entries.
create table step_journals (
    namespace text not null,
    instance_id uuid not null references instances on delete cascade,
    step text not null,
    page integer not null,
    entries bytea not null,
    primary key (instance_id, step, page)
);
alter table step_journals enable row level security;
create policy own_namespace on step_journals for select using (namespace = (select own_namespace()));
grant select on step_journals to public;

-- A page replaces itself and all later ones.
create function store_journal(execution uuid, runner text, step_name text, number integer, content bytea)
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
begin
    if held.id is null then
        return false;
    end if;
    delete from step_journals where (instance_id, step) = (held.instance_id, step_name) and page >= number;
    insert into step_journals values (held.namespace, held.instance_id, step_name, number, content);
    return true;
end $$;
