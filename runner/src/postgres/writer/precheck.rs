//! Writes rows of which many break a constraint, in a few statements: one query says which look bad, COPY takes the
//! others, and each suspect is then tried alone on the server.
//!
//! That gives the result of writing one row at a time, provided that the COPY succeeds and that every suspect fails on a
//! constraint that the query asked about. A check or a foreign key does not depend on the order, and a row that is not
//! suspected is the first with each of its keys, so it cannot be in the way of an earlier one.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use serde::Deserialize;
use sqlx::{Row, postgres::PgArguments};
use tranche_model::{ErrorClass, Fault, Result};

use super::{catalog::Table, copy::copy, first_part, insert::column_list, tuples};
use crate::{
    contract::Encoded,
    postgres::{Session, classify, quote_name, tuple, unnamed, violation},
};

/// The constraints that a query can ask about, each with SQL that holds for a row of `source` that looks bad. There are
/// none where the order of rows could matter in some other way.
const SCREENS: &str = "
    with target as (
        select oid, oid::regclass as name from pg_class c
        where oid = $1::int8::oid and relkind = 'r'
            and not exists (select from pg_trigger where tgrelid = c.oid and (not tgisinternal or tgdeferrable))
            and not exists (select from pg_constraint where conrelid = c.oid and confrelid = c.oid)
            and not exists (select from pg_index x where indrelid = c.oid and to_jsonb(x) -> 'indnullsnotdistinct' = 'true')
            and not exists (select from pg_attribute join pg_collation k on k.oid = attcollation
                where attrelid = c.oid and not collisdeterministic)
    ), checks (class, name, numbers, suspicion) as (
        select 'constraint.check', conname, conkey, format('(%s) is false', pg_get_expr(conbin, conrelid))
        from target join pg_constraint on conrelid = target.oid and contype = 'c'
        union all
        select 'constraint.foreignKey', conname, conkey,
            format('(%s) is not null and not exists (select from %s known where (%s) = (%1$s))', own, confrelid::regclass, other)
        from target join pg_constraint on conrelid = target.oid and contype = 'f', lateral (
            select string_agg(format('source.%I', a.attname), ', '), string_agg(format('known.%I', b.attname), ', ')
            from unnest(conkey, confkey) pair (own, other)
            join pg_attribute a on (a.attrelid, a.attnum) = (conrelid, pair.own)
            join pg_attribute b on (b.attrelid, b.attnum) = (confrelid, pair.other)) lists (own, other)
        where has_table_privilege(confrelid, 'select')
        union all
        -- Keys past the table's highest, as in most loads, need no look-up.
        select 'constraint.unique', relname, numbers, format(
            '(%1$s) is not null and (row_number() over (partition by %1$s order by source.\"#\") > 1
                or ((%1$s) <= (select %2$s from %3$s known order by %4$s limit 1)) is not false
                and exists (select from %3$s known where (%2$s) = (%1$s) offset 0))', own, other, target.name, descending)
        from target join pg_index on indrelid = target.oid and indisunique and indpred is null and indexprs is null
        join pg_class i on i.oid = indexrelid, lateral (
            select array_agg(attnum order by place), string_agg(format('source.%I', attname), ', ' order by place),
                string_agg(format('known.%I', attname), ', ' order by place),
                string_agg(format('known.%I desc', attname), ', ' order by place), 
                bool_and(opcdefault and way = 0 and collisdeterministic is not false)
            from unnest(indkey::int2[], indclass::oid[], indoption::int2[], indcollation::oid[])
                with ordinality part (number, class, way, collator, place)
            join pg_attribute on (attrelid, attnum) = (indrelid, number) join pg_opclass o on o.oid = part.class
            left join pg_collation k on k.oid = collator
        ) lists (numbers, own, other, descending, is_plain)
        where is_plain
    )
    select json_build_object('class', class, 'name', checks.name, 'suspicion', suspicion, 'columns', array(
        select coalesce(attname, '') from unnest(numbers) number
        left join pg_attribute on (attrelid, attnum) = (target.oid, number)))::text
    from checks, target";

#[derive(Deserialize)]
pub(super) struct ConstraintCheck {
    class: ErrorClass,
    name: String,
    suspicion: String,
    columns: Vec<String>,
}

impl ConstraintCheck {
    pub(super) async fn all_of(table: &Table, session: &mut Session) -> Result<Vec<Self>> {
        let query = sqlx::query_scalar::<_, String>(SCREENS).bind(i64::from(table.oid)).persistent(false);
        let rows = query.fetch_all(session.connection()).await.map_err(classify)?;
        Ok(rows.iter().filter_map(|row| serde_json::from_str(row).ok()).collect())
    }
}

/// Rows with these columns, and the checks that apply to them.
pub(super) struct Precheck<'a> {
    table: &'a Table,
    columns: Arc<[usize]>,
    checks: Vec<&'a ConstraintCheck>,
}

impl<'a> Precheck<'a> {
    /// `None` if no constraint of these classes can be asked about.
    pub(super) fn new(
        table: &'a Table,
        columns: Arc<[usize]>,
        all: &'a [ConstraintCheck],
        classes: &[ErrorClass],
    ) -> Option<Self> {
        let is_given = |name: &String| columns.iter().any(|&column| table.columns[column].name == *name);
        let applies = |check: &&ConstraintCheck| classes.contains(&check.class) && check.columns.iter().all(is_given);
        let checks: Vec<_> = all.iter().filter(applies).collect();
        (!checks.is_empty()).then_some(Self { table, columns, checks })
    }

    /// Returns the rows that were rejected, or `None` if a suspect did not fail as expected.
    pub(super) async fn write(&self, session: &mut Session, rows: &Encoded) -> Result<Option<Vec<(usize, Fault)>>> {
        let target = format!("{} {}", self.table.name, column_list(self.table, &self.columns));
        let (mut rest, mut rejected) = (0..rows.len(), Vec::new());
        while !rest.is_empty() {
            let part = first_part(rows, rest.clone(), |_| false);
            rest.start = part.end;
            let suspects = self.suspects(session, rows, part.clone()).await?;
            let (mut others, mut from) = (Vec::with_capacity(rows.bytes(part.clone()).len()), part.start);
            for &row in suspects.iter().chain([&part.end]) {
                others.extend_from_slice(rows.bytes(from..row));
                from = row + 1;
            }
            copy(session, &target, &others).await?;
            let faults = self.confirm(session, rows, &suspects).await?;
            if faults.len() < suspects.len() {
                return Ok(None);
            }
            rejected.extend(suspects.into_iter().zip(faults));
        }
        Ok(Some(rejected))
    }

    /// The rows that look bad, in order. Only the columns that the checks name are sent.
    async fn suspects(&self, session: &mut Session, rows: &Encoded, part: Range<usize>) -> Result<Vec<usize>> {
        let named: BTreeSet<_> = self.checks.iter().flat_map(|check| &check.columns).collect();
        let columns = self.columns.iter().map(|&column| &self.table.columns[column]);
        let (kinds, arrays): (Vec<_>, String) = {
            let mut number = 0;
            let column = |column: &'a super::catalog::Column| match named.contains(&column.name) {
                false => (None, String::new()),
                true => {
                    number += 1;
                    (Some(&column.kind), format!("unnest(${number}) as {}, ", quote_name(&column.name)))
                }
            };
            columns.map(column).unzip()
        };
        let suspicions: Vec<_> = self.checks.iter().map(|check| format!("({})", check.suspicion)).collect();
        let sql = format!(
            "select array(select n from (
                select \"#\" as n, {} as is_suspect from (select {arrays} generate_series({}, {}) as \"#\") source offset 0
            ) checked where is_suspect order by n)",
            suspicions.join(" or "),
            part.start,
            part.end - 1
        );
        let mut arguments = PgArguments::default();
        tuple::add_some_columns(&mut arguments, &kinds, tuples(rows, part));
        let query = unnamed(&sql, arguments);
        let answer = query.fetch_one(session.connection()).await.map_err(classify)?;
        Ok(answer.try_get::<Vec<i32>, _>(0).map_err(classify)?.into_iter().map(|row| row as usize).collect())
    }

    /// Inserts each suspect alone, and returns the faults up to the first that is not of a checked constraint.
    async fn confirm(&self, session: &mut Session, rows: &Encoded, suspects: &[usize]) -> Result<Vec<Fault>> {
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        // A DO block takes no arguments and gives no result, so both pass through settings of the transaction.
        let kinds: Vec<_> = self.columns.iter().map(|&column| self.table.columns[column].kind.clone()).collect();
        let texts: Vec<_> = (1..=kinds.len()).map(|number| format!("unnest(${number})::text")).collect();
        let store = format!(
            "select set_config('tranche.suspects', array(select array[{}])::text, true) is null",
            texts.join(", ")
        );
        let arguments = tuple::bind_columns(&kinds, suspects.iter().map(|&row| rows.bytes(row..row + 1)));
        unnamed(&store, arguments).execute(session.connection()).await.map_err(classify)?;

        let values: Vec<_> =
            kinds.iter().zip(1..).map(|(kind, number)| format!("suspect[{number}]::{}", kind.name)).collect();
        let tag = format!("$x{}$", uuid::Uuid::new_v4().simple());
        let script = format!(
            "do {tag} declare suspect text[]; code text; name text; message text; detail text; faults json[] = '{{}}';
            begin
                foreach suspect slice 1 in array current_setting('tranche.suspects')::text[] loop
                    begin
                        insert into {} {} values ({});
                        exit;
                    exception when integrity_constraint_violation then
                        get stacked diagnostics code = returned_sqlstate, name = constraint_name,
                            message = message_text, detail = pg_exception_detail;
                        faults = faults || json_build_array(code, name, concat_ws(chr(10), message, left(detail, 2000)));
                    end;
                end loop;
                perform set_config('tranche.suspects', to_json(faults)::text, true);
            end {tag}; select current_setting('tranche.suspects')",
            self.table.name,
            column_list(self.table, &self.columns),
            values.join(", ")
        );
        let answer = session.run(&script).await?;
        let faults: Vec<[String; 3]> =
            serde_json::from_str(answer[0].try_get(0).map_err(classify)?).unwrap_or_default();
        let checked = |[code, name, words]: &[String; 3]| {
            let fault = violation(code, name, &self.table.label).with_detail(words);
            self.checks.iter().any(|check| check.name == *name && fault.is_within(&check.class)).then_some(fault)
        };
        Ok(faults.iter().map_while(checked).collect())
    }
}
