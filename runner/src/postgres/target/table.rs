//! The checkpoint table in a target database, and every statement on it.
//!
//! The statements are sent several to a round trip, which rules out bound arguments. They hold only numbers, ids,
//! hex digits, and step names, whose pattern has no quote.

use sha2::{Digest, Sha256};
use sqlx::{Row, postgres::PgRow};
use tranche_model::{ErrorClass, Fault, Reason, Result};
use uuid::Uuid;

use crate::{
    engine::{Change, Checkpoint, Fence, Log, LogEntry, to_json, unreadable},
    postgres::{Session, UNDEFINED_TABLE, classify, quote_name},
};

const NAME: &str = "tranche_checkpoint";
const COLUMNS: &str = "(instance uuid, scope text, kind text, number bigint, \
    sequence bigint not null default 0, state bytea, primary key (instance, scope, kind, number)) using heap";

pub(super) const XID: &str = "pg_current_xact_id()::xid::text::int8";
const CHECKPOINT: &str = "state, xmin::text::int8 as xid";

/// The rows of one step of one instance, as one execution sees them.
#[derive(Clone)]
pub(super) struct CheckpointTable {
    /// Qualified and quoted.
    pub name: String,
    instance: Uuid,
    step: String,
    /// The step's name, and for a partition a slash and its number.
    scope: String,
    pub epoch: u32,
    /// For a partition, the epoch of its own scope.
    claim: Option<u32>,
}

impl CheckpointTable {
    pub(super) fn new(name: String, Fence { instance, step, attempt, partition }: &Fence) -> Self {
        let (scope, claim) =
            (scope_of(step, partition.map(|lease| lease.number as usize)), partition.map(|lease| lease.claim));
        Self { name, instance: *instance, step: step.clone(), scope, epoch: *attempt, claim }
    }

    /// Finds the table that this role may use, and creates it only if there is none.
    pub(super) async fn locate(session: &mut Session) -> Result<String> {
        // The second name is for a role that shares a schema with the first table's owner.
        let probe = format!(
            "select coalesce(nspname, current_schema(), 'public')::text, name, current_user::text, c.oid is not null
            from unnest(array['{NAME}', '{NAME}_' || left(encode(sha256(convert_to(current_user, 'UTF8')), 'hex'), 8)])
                with ordinality as candidate (name, rank)
            left join pg_class c on c.oid = to_regclass(name) left join pg_namespace n on n.oid = relnamespace
            where c.oid is null or (has_table_privilege(c.oid, 'update') and has_table_privilege(c.oid, 'insert'))
            order by c.oid is null, rank limit 1"
        );
        let row = session.transact(&probe).await?.pop();
        let row = row.ok_or_else(|| Fault::new(Reason::SqlError, format!("this role may not write to {NAME}")))?;
        let text = |column| row.try_get::<&str, _>(column).map(quote_name).map_err(classify);
        let (table, role) = (format!("{}.{}", text(0)?, text(1)?), text(2)?);
        if row.try_get(3).map_err(classify)? {
            return Ok(table);
        }
        let create = waiting_freely(&format!(
            "select pg_advisory_xact_lock(hashtext('{NAME}')); create table if not exists {table} {COLUMNS}"
        ));
        match session.transact(&create).await {
            Err(fault) if matches!(fault.sqlstate.as_deref(), Some("42501" | "3F000")) => {
                Err(Fault::new(Reason::SqlError, "the role may not create the table that holds Tranche's checkpoints")
                    .with_remedy(format!(
                        "Have an administrator run: create table {table} {COLUMNS}; {}",
                        grant(&table, &role)
                    )))
            }
            Err(fault) if fault.sqlstate.as_deref() == Some("25006") => Err(read_only(fault)),
            result => result.map(|_| table),
        }
    }

    /// Explains an error of the first statement on the table.
    pub(super) fn explain(&self, fault: Fault) -> Fault {
        match fault.sqlstate.as_deref() {
            Some(UNDEFINED_TABLE | "3F000") => self.missing(),
            Some("25006") => read_only(fault),
            Some("42501") => fault.with_remedy(format!("Have an administrator run: {}", grant(&self.name, "THE_ROLE"))),
            _ => fault,
        }
    }

    /// A checkpoint that should exist and does not is never taken for a fresh start.
    pub(super) fn missing(&self) -> Fault {
        Fault::new(Reason::TargetChanged, format!("the step's checkpoint in {} is gone or has gone back", self.name))
            .with_remedy("Connect to the database that the step wrote to, or remove what it wrote and raise `run`")
    }

    /// Ends the transactions of earlier executions, of a partition's earlier holders, and our own on a lost connection.
    /// A frozen runner would hold its locks for ever.
    pub(super) fn evict(&self) -> String {
        let (instance_key, scope_key, epoch) = (self.lock_key(""), self.lock_key(&self.scope), self.epoch);
        let claim = self.claim.unwrap_or(epoch);
        format!(
            "select pg_terminate_backend(pid) from pg_locks join pg_stat_activity a using (pid)
            where locktype = 'advisory' and objsubid = 2 and a.datname = current_database()
                and ((classid = {instance_key} and objid < {epoch}) or (classid = {scope_key} and objid <= {claim}))
                and (pg_has_role(usesysid, 'usage') or pg_has_role('pg_signal_backend', 'usage'))
                and not exists (select from pg_roles me, pg_roles other
                    where me.rolname = current_user and other.oid = usesysid and other.rolsuper and not me.rolsuper)"
        )
    }

    /// Raises the epoch, which waits for every transaction under the old one, and then reads the checkpoint, which
    /// waits for a commit of unknown outcome. As one message, it holds no lock while the client could freeze.
    pub(super) fn take_over(&self, create: bool) -> String {
        let Self { name, instance, scope, .. } = self;
        let raise = |(scope, epoch): (&str, u32)| {
            format!(
                "insert into {name} values ('{instance}', '{scope}', 'epoch', 0, {epoch}) on conflict do nothing;
                update {name} set sequence = {epoch} where {} and sequence < {epoch};",
                self.rows_of(scope, "epoch")
            )
        };
        format!(
            "begin isolation level read committed; set local lock_timeout = '1s'; {}
            insert into {name} select '{instance}', '{scope}', 'checkpoint', 0, 0,
                convert_to(json_build_object('xid', {XID})::text, 'UTF8') where {create} on conflict do nothing;
            {} for update; commit",
            self.epochs().map(raise).collect::<String>(),
            self.read(),
        )
    }

    /// Gives the checkpoint.
    pub(super) fn read(&self) -> String {
        format!("select {CHECKPOINT} from {} where {}", self.name, self.rows("checkpoint"))
    }

    /// Gives the checkpoints of these steps of the instance, each with its `scope`.
    pub(super) fn read_steps(&self, steps: &[&str]) -> String {
        let Self { name, instance, .. } = self;
        format!(
            "select scope, {CHECKPOINT} from {name} where (instance, kind) = ('{instance}', 'checkpoint') and scope in ('{}')",
            steps.join("', '")
        )
    }

    /// Marks the transaction for [`Self::evict`], and holds the epochs as they are. Gives a row that starts with the
    /// transaction's id, and one for each epoch that is still ours.
    pub(super) fn fence(&self) -> String {
        let mark = |scope, epoch| format!("pg_try_advisory_xact_lock_shared({}, {epoch})", self.lock_key(scope));
        let hold = |(scope, epoch): (&str, u32)| {
            format!(
                "select from {} where {} and sequence = {epoch} for share;",
                self.name,
                self.rows_of(scope, "epoch")
            )
        };
        let own_mark = mark(&self.scope, self.claim.unwrap_or(self.epoch));
        format!("select {XID}, {}, {own_mark}; {}", mark("", self.epoch), self.epochs().map(hold).collect::<String>())
    }

    /// The scopes that have an epoch, each with ours: the instance, and a partition.
    pub(super) fn epochs(&self) -> impl Iterator<Item = (&str, u32)> {
        [("", self.epoch)].into_iter().chain(self.claim.map(|claim| (self.scope.as_str(), claim)))
    }

    pub(super) fn change(&self, change: &Change<'_>) -> String {
        let Self { name, instance, scope, step, .. } = self;
        match change {
            // If the stored sequence is another, the division by zero aborts the transaction before a `commit` in the
            // same message can run.
            Change::Checkpoint { last, next } => format!(
                "with saved as (update {name} set sequence = {}, state = {} where {} and sequence = {last}
                    returning 1) select 1 / count(*) from saved;",
                next.sequence,
                bytes(&to_json(next)),
                self.rows("checkpoint"),
            ),
            Change::Append(log, LogEntry { number, bytes: state }) => {
                format!(
                    "insert into {name} values ('{instance}', '{scope}', '{}', {number}, 0, {});",
                    kind(*log),
                    bytes(state)
                )
            }
            Change::Trim(log, last) => {
                format!("delete from {name} where {} and number <= {last};", self.rows(kind(*log)))
            }
            Change::Partition(number, checkpoint) => format!(
                "insert into {name} values ('{instance}', '{step}/{number}', 'checkpoint', {number}, 0, {})
                on conflict (instance, scope, kind, number) do update set state = excluded.state;",
                bytes(&to_json(checkpoint))
            ),
            Change::Share(number, share) => format!(
                "insert into {name} values ('{instance}', '{step}/{number}', '{}', 0, 0, {})
                on conflict (instance, scope, kind, number) do update set state = excluded.state;",
                kind(Log::Share),
                bytes(share)
            ),
            // The epochs stay, to keep the partitions' earlier holders out.
            Change::RemovePartitions => {
                format!("delete from {name} where {} and kind <> 'epoch';", self.partition_rows())
            }
        }
    }

    /// Gives `number` and `state` of a log's entries, of this scope or of one of the step's partitions.
    pub(super) fn list(&self, log: Log, partition: Option<usize>, first: u64, limit: u32) -> String {
        let scope = partition.map_or(self.scope.clone(), |_| scope_of(&self.step, partition));
        let rows = self.rows_of(&scope, kind(log));
        format!(
            "select number, state from {} where {rows} and number >= {first} order by number limit {limit}",
            self.name
        )
    }

    /// Gives the checkpoint of each of the step's partitions.
    pub(super) fn partitions(&self) -> String {
        format!(
            "select {CHECKPOINT} from {} where {} and kind = 'checkpoint' order by number",
            self.name,
            self.partition_rows()
        )
    }

    /// Replaces the state of the checkpoint, if it has this one's sequence.
    pub(super) fn rewrite(&self, checkpoint: &Checkpoint) -> String {
        let (rows, state) = (self.rows("checkpoint"), bytes(&to_json(checkpoint)));
        format!("update {} set state = {state} where {rows} and sequence = {};", self.name, checkpoint.sequence)
    }

    /// Gives how many records all partitions have skipped, with these.
    pub(super) fn count_skips(&self, count: u64) -> String {
        let Self { name, instance, step, .. } = self;
        waiting_freely(&format!(
            "insert into {name} as spent values ('{instance}', '{step}/', 'skipped', 0, {count})
            on conflict (instance, scope, kind, number) do update set sequence = spent.sequence + {count} returning sequence"
        ))
    }

    /// Waits until a partition may write, beside the others or alone.
    pub(super) fn partition_lock(&self, exclusive: bool) -> Option<String> {
        let mode = if exclusive { "" } else { "_shared" };
        self.claim
            .map(|_| waiting_freely(&format!("select pg_advisory_xact_lock{mode}({})", self.lock_key(&self.step))))
    }

    fn partition_rows(&self) -> String {
        format!("instance = '{}' and starts_with(scope, '{}/')", self.instance, self.step)
    }

    fn rows(&self, kind: &str) -> String {
        self.rows_of(&self.scope, kind)
    }

    fn rows_of(&self, scope: &str, kind: &str) -> String {
        format!("(instance, scope, kind) = ('{}', '{scope}', '{kind}')", self.instance)
    }

    fn lock_key(&self, scope: &str) -> u32 {
        let digest = Sha256::digest(format!("{}/{scope}", self.instance));
        u32::from_be_bytes([digest[0], digest[1], digest[2], digest[3]]) >> 1
    }
}

/// Reads a row of [`CheckpointTable::read`] or [`CheckpointTable::partitions`].
pub(super) fn checkpoint_of(row: &PgRow) -> Result<Checkpoint> {
    let (state, xid): (Option<Vec<u8>>, i64) =
        (row.try_get("state").map_err(classify)?, row.try_get("xid").map_err(classify)?);
    let checkpoint: Checkpoint =
        state.map_or(Ok(Checkpoint::default()), |state| serde_json::from_slice(&state).map_err(unreadable))?;
    Ok(Checkpoint { is_original: checkpoint.xid == Some(xid as u32), ..checkpoint })
}

fn scope_of(step: &str, partition: Option<usize>) -> String {
    partition.map_or(step.to_owned(), |number| format!("{step}/{number}"))
}

fn kind(log: Log) -> &'static str {
    match log {
        Log::Journal => "journal",
        Log::Outbox => "outbox",
        Log::Share => "share",
    }
}

/// Lifts the server's time limits for statements that wait only for Tranche's own transactions.
fn waiting_freely(script: &str) -> String {
    format!(
        "set local lock_timeout = 0; set local statement_timeout = 0; {script};
        set local lock_timeout to default; set local statement_timeout to default"
    )
}

/// A server that takes no writes is usually a standby that is about to be promoted, or to lose its address.
fn read_only(fault: Fault) -> Fault {
    fault
        .with_reason(Reason::ConnectionFailed)
        .with_class(ErrorClass::CONNECTION)
        .with_remedy("Connect to the primary server, as a role that is not read-only, and restart")
}

fn bytes(state: &[u8]) -> String {
    format!("decode('{}', 'hex')", hex::encode(state))
}

fn grant(table: &str, role: &str) -> String {
    let schema = &table[..table.rfind(".\"").unwrap_or_default()];
    format!("grant usage on schema {schema} to {role}; grant select, insert, update, delete on {table} to {role}")
}
