//! Runs one statement for each of many rows, in their order, without a round trip for each.
//!
//! sqlx cannot send one execution before the last is answered. So the rows' values are bound to settings that end with
//! the transaction, and a block of PL/pgSQL loops over them with one plan for each statement.

use std::sync::Arc;

use sqlx::Row;
use tranche_model::{Fault, Result};

use super::{PgType, Session, classify, tuple, unnamed};

/// The most bytes of rows, and the most arguments of all statements, that are sent at once.
const MOST_BYTES: usize = 1 << 20;
const MOST_ARGUMENTS: usize = 2_000;

/// What is done for one row.
#[derive(Debug)]
pub(super) struct RowStatement {
    /// Those of the row's fields.
    pub types: Vec<PgType>,
    /// PL/pgSQL, in which each field is a [`variable`]. It may keep a row in [`RESULT`].
    pub code: String,
    /// Whether the row counts as dropped on purpose if the code changes nothing.
    pub may_drop: bool,
    /// A condition that is tested after the code, and the fault of a row for which it holds.
    pub refusal: Option<(String, Fault)>,
}

/// The name of a variable of type `record`.
pub(super) const RESULT: &str = "\"tranche result\"";

/// The name of the variable that has a row's field with this number, from 1.
pub(super) fn variable(number: usize) -> String {
    format!("\"tranche {number}\"")
}

#[derive(Debug, Default)]
pub(super) struct RowQueue {
    groups: Vec<Group>,
    /// For each row, the index of its group.
    order: Vec<usize>,
    bytes: usize,
}

/// The rows of one statement.
#[derive(Debug)]
struct Group {
    statement: Arc<RowStatement>,
    tuples: Vec<u8>,
    ends: Vec<usize>,
}

impl RowQueue {
    /// Whether it can take rows of so many bytes, for statements that have so many arguments.
    pub(super) fn has_room(&self, bytes: usize, arguments: usize) -> bool {
        let queued: usize = self.groups.iter().map(|group| group.statement.types.len()).sum();
        self.bytes + bytes <= MOST_BYTES && queued + arguments <= MOST_ARGUMENTS
    }

    pub(super) fn push<'a>(&mut self, statement: &Arc<RowStatement>, tuples: impl Iterator<Item = &'a [u8]>) {
        let known = self.groups.iter().position(|group| Arc::ptr_eq(&group.statement, statement));
        let index = known.unwrap_or_else(|| {
            self.groups.push(Group { statement: Arc::clone(statement), tuples: Vec::new(), ends: Vec::new() });
            self.groups.len() - 1
        });
        let group = &mut self.groups[index];
        for tuple in tuples {
            group.tuples.extend_from_slice(tuple);
            group.ends.push(group.tuples.len());
            self.order.push(index);
            self.bytes += tuple.len();
        }
    }

    /// A block that runs the statements, and a query for the place of the row that was refused, if one was, and the
    /// places of those that were dropped.
    fn script(&self) -> String {
        let (mut declarations, mut branches, mut argument) = (String::new(), String::new(), 0);
        for (index, Group { statement, .. }) in self.groups.iter().enumerate() {
            let (count, mut fields) = (format!("\"tranche count {index}\""), String::new());
            declarations += &format!("{count} int4 = 0; ");
            for (kind, number) in statement.types.iter().zip(1..) {
                argument += 1;
                let (array, kind) = (format!("\"tranche array {argument}\""), kind.sent_name());
                declarations +=
                    &format!("{array} {kind}[] = current_setting('tranche.argument{argument}')::{kind}[]; ");
                fields += &format!("{} {kind} = {array}[{count}]; ", variable(number));
            }
            let mut code = statement.code.clone();
            if let Some((condition, _)) = &statement.refusal {
                code += &format!(r#" if {condition} then "tranche refused" = "tranche place"; exit; end if;"#);
            }
            if statement.may_drop {
                code += r#" if not found then "tranche dropped" = array_append("tranche dropped", "tranche place"); end if;"#;
            }
            let test = if index == 0 { "if" } else { "elsif" };
            branches += &format!(
                r#"{test} "tranche group" = {index} then {count} = {count} + 1; declare {fields} begin {code} end; "#
            );
        }
        let order: Vec<_> = self.order.iter().map(usize::to_string).collect();
        // Where a variable such as FOUND has a column's name, the column is meant.
        let body = format!(
            r#"#variable_conflict use_column
            declare "tranche group" int4; "tranche place" int4 = 0; "tranche refused" int4 = -1;
                "tranche dropped" int4[] = '{{}}'; {RESULT} record; {declarations}
            begin
                foreach "tranche group" in array '{{{}}}'::int4[] loop
                    {branches} end if;
                    "tranche place" = "tranche place" + 1;
                end loop;
                perform set_config('tranche.rows', array_prepend("tranche refused", "tranche dropped")::text, true);
            end"#,
            order.join(",")
        );
        let tag = (0..).map(|n| format!("$tranche{n}$")).find(|tag| !body.contains(tag)).expect("the tags are endless");
        format!("do {tag}{body}{tag}; select current_setting('tranche.rows')::int4[]")
    }
}

impl Group {
    fn tuples(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let start = |row: usize| row.checked_sub(1).map_or(0, |before| self.ends[before]);
        (0..self.ends.len()).map(move |row| &self.tuples[start(row)..self.ends[row]])
    }
}

impl Session {
    /// See [`Target::write_queued`](crate::engine::Target::write_queued).
    pub(super) async fn write_queued(&mut self) -> Result<Vec<usize>> {
        let queue = std::mem::take(&mut self.queue);
        if queue.order.is_empty() {
            return Ok(Vec::new());
        }
        let mut arguments = sqlx::postgres::PgArguments::default();
        queue
            .groups
            .iter()
            .for_each(|group| tuple::add_columns(&mut arguments, &group.statement.types, group.tuples()));
        if let count @ 1.. = sqlx::Arguments::len(&arguments) {
            let settings: Vec<_> =
                (1..=count).map(|n| format!("set_config('tranche.argument{n}', ${n}::text, true)")).collect();
            // The filter keeps the server from sending the settings back.
            let store = format!("select where cardinality(array[{}]) = 0", settings.join(", "));
            unnamed(&store, arguments).execute(self.connection()).await.map_err(classify)?;
        }
        let places: Vec<i32> = self.run(&queue.script()).await?[0].try_get(0).map_err(classify)?;
        if let Ok(place) = usize::try_from(places[0])
            && let Some((_, fault)) = &queue.groups[queue.order[place]].statement.refusal
        {
            return Err(fault.clone().with_suspect_row(Some(place)));
        }
        Ok(places[1..].iter().map(|&place| place as usize).collect())
    }
}
