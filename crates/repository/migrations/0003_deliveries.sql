
-- How far each outgoing file has come. A sender is one writer or `move` in one round of its step.
create table deliveries (
    namespace text not null,
    instance_id uuid not null references instances on delete cascade,
    sender text not null,
    name text not null,
    record json not null,
    -- A name may be too long for an index.
    name_digest bytea not null,
    primary key (instance_id, sender, name_digest)
);
alter table deliveries enable row level security;
create policy own_namespace on deliveries for select using (namespace = (select own_namespace()));
grant select on deliveries to public;

-- A null record removes the file's row.
create function record_delivery(execution uuid, runner text, sender_id text, file_name text, content json)
returns boolean
language plpgsql security definer set search_path = tranche_repository, pg_temp as $$
declare
    held executions := held_execution(execution, runner);
    digest bytea := sha256(textsend(file_name));
begin
    if held.id is null then
        return false;
    end if;
    delete from deliveries where (instance_id, sender, name_digest) = (held.instance_id, sender_id, digest);
    insert into deliveries select held.namespace, held.instance_id, sender_id, file_name, content, digest
    where content is not null;
    return true;
end $$;
