//! Writes rows with binary COPY.

use std::ops::Range;

use tranche_model::Result;

use super::{catalog::Table, insert::column_list};
use crate::{
    contract::Encoded,
    postgres::{
        Session, classify,
        tuple::{COPY_HEADER, COPY_TRAILER},
    },
};

/// sqlx copies what it sends, and the server waits for the whole of a message before it starts on it.
const MESSAGE_BYTES: usize = 64 << 10;

/// `target` is a table with its list of columns.
pub(super) async fn copy(session: &mut Session, target: &str, tuples: &[u8]) -> Result<()> {
    let sql = format!("copy {target} from stdin (format binary)");
    let mut copy = session.connection().copy_in_raw(&sql).await.map_err(classify)?;
    for message in [COPY_HEADER].into_iter().chain(tuples.chunks(MESSAGE_BYTES)).chain([COPY_TRAILER]) {
        copy.send(message).await.map_err(classify)?;
    }
    copy.finish().await.map(drop).map_err(classify)
}

/// Whether COPY does with rows of these columns what INSERT does.
pub(super) fn can_copy(table: &Table, columns: &[usize]) -> bool {
    table.takes_copy
        && !columns.is_empty()
        && columns.iter().all(|&column| table.columns[column].kind.is_sent_in_binary())
}

/// A fault's suspect is an index into all of the `rows`.
pub(super) async fn copy_rows(
    session: &mut Session,
    table: &Table,
    columns: &[usize],
    rows: &Encoded,
    range: Range<usize>,
) -> Result<()> {
    let target = format!("{} {}", table.name, column_list(table, columns));
    copy(session, &target, rows.bytes(range.clone())).await.map_err(|fault| {
        let suspect = fault.suspect_row.map(|row| range.start + row);
        fault.with_suspect_row(suspect)
    })
}
