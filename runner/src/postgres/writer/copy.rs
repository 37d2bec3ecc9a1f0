//! Writes rows with binary COPY.

use tranche_model::Result;

use crate::postgres::{
    Session, classify,
    tuple::{COPY_HEADER, COPY_TRAILER},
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
