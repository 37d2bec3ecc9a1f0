//! The table beside a staging table that lists the rows which the live table has refused, so that the writer rejects
//! them when the input is read again. It serves only the execution that found them: the cause may be gone by the next.

use sqlx::Row;
use tranche_model::{Fault, Result};

use super::{RefusedRow, Staging};
use crate::{
    contract::Encoded,
    engine::{to_json, unreadable},
    postgres::{Session, tuple},
};

const ROWS_AT_ONCE: usize = 500;

impl Staging {
    /// Has the writer reject these rows when they come again.
    pub(crate) async fn refuse(&self, session: &mut Session, rows: &[RefusedRow]) -> Result<()> {
        let Self { refusals, attempt, relname, .. } = self;
        let columns = "attempt int8, ordinal int8, origin bytea, fault bytea, has_rival bool, first_copy int8";
        // What a crash takes from it is only found again.
        let create = format!(
            "create unlogged table if not exists {refusals} ({columns}) using heap;
            create index if not exists {relname}_ri on {refusals} (attempt, ordinal)"
        );
        session.run(&create).await?;
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let values = rows.iter().map(|row| {
                let RefusedRow { ordinal, origin, fault, first_copy, .. } = row;
                let (has_rival, first_copy) = (row.has_rival(), first_copy.map_or("null".to_owned(), |it| it.to_string()));
                let (origin, fault) = (hex::encode(origin), hex::encode(to_json(fault)));
                format!("({attempt}, {ordinal}, decode('{origin}', 'hex'), decode('{fault}', 'hex'), {has_rival}, {first_copy})")
            });
            session.run(&format!("insert into {refusals} values {}", values.collect::<Vec<_>>().join(", "))).await?;
        }
        Ok(())
    }

    /// Gives another chance to the rows that may have been refused only because of these, of any of the step's writers.
    pub(crate) async fn pardon_rivals(&self, session: &mut Session, refused: &[Vec<RefusedRow>]) -> Result<()> {
        if !self.has_refusals(session).await? {
            return Ok(());
        }
        let Self { refusals, attempt, .. } = self;
        let ordinals: Vec<_> = refused.iter().flatten().map(|row| row.ordinal.to_string()).collect();
        // Under another index than the key's, it is not known which row was in the way.
        let has_other_cause = refused.iter().flatten().any(|row| !row.has_rival());
        let pardon = format!(
            "delete from {refusals} where attempt = {attempt} and has_rival and (
                first_copy <> ordinal and first_copy = any('{{{}}}'::int8[]) or first_copy is null and {has_other_cause})",
            ordinals.join(",")
        );
        session.run(&pardon).await.map(drop)
    }

    /// Those of these rows that are to be rejected, in order: all of them, or else at least the first.
    pub(super) async fn refused_among(
        &self,
        session: &mut Session,
        rows: &Encoded,
        wants_all: bool,
    ) -> Result<Vec<(usize, Fault)>> {
        let Self { refusals, attempt, .. } = self;
        let (mut found, mut row, last) = (Vec::new(), 0, origin_of(rows, rows.len() - 1).0);
        while row < rows.len() && (wants_all || found.is_empty()) {
            let (first, limit) = (origin_of(rows, row).0, if wants_all { ROWS_AT_ONCE } else { 1 });
            let page = format!(
                "select ordinal, origin, fault from {refusals}
                where attempt = {attempt} and ordinal between {first} and {last}
                order by ordinal fetch first {limit} rows with ties"
            );
            let page = session.run(&page).await?;
            if page.is_empty() {
                break;
            }
            for refused in page.chunk_by(|a, b| a.get::<i64, _>(0) == b.get::<i64, _>(0)) {
                let ordinal = refused[0].get::<i64, _>(0);
                while let Some(origin) = (row < rows.len()).then(|| origin_of(rows, row)).filter(|it| it.0 <= ordinal) {
                    if let Some(same) = refused.iter().find(|it| origin == (ordinal, &it.get::<Vec<u8>, _>(1)[..])) {
                        found.push((row, serde_json::from_slice(&same.get::<Vec<u8>, _>(2)).map_err(unreadable)?));
                    }
                    row += 1;
                }
            }
        }
        Ok(found)
    }
}

/// The ordinal and the origin that a staged row ends in.
fn origin_of(rows: &Encoded, row: usize) -> (i64, &[u8]) {
    let last_two = tuple::fields(rows.bytes(row..row + 1)).fold([None; 2], |[_, last], field| [last, field]);
    let [Some(ordinal), Some(origin)] = last_two else { unreachable!("a staged row ends in its origin") };
    (i64::from_be_bytes(ordinal.try_into().expect("an ordinal has eight bytes")), origin)
}
