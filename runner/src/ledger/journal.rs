//! A reader's journal: its rows in the target while the step runs, and a file reader's copy in the repository after.

use serde_json::Value;
use sqlx::Row;
use tranche_model::Result;

use super::{
    Ledger,
    table::{Log, Table},
    transaction::{state, to_json},
};
use crate::postgres::{classify, of_no_record};

const ROWS_AT_ONCE: u32 = 16;
const PAGE_BYTES: usize = 256 << 10;

impl Ledger<'_> {
    /// The entries of all committed chunks, of this step or of one of its partitions.
    pub(crate) async fn journal(&mut self, partition: Option<usize>) -> Result<Vec<Value>> {
        if self.checkpoint.sequence == 0 && partition.is_none() {
            return Ok(Vec::new());
        }
        let rows = self.session.transact(&self.table_of(partition).list(Log::Journal, 0, None)).await?;
        Ok(rows.iter().map(state::<Vec<Value>>).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Copies a file reader's journal to the repository, followed by the entries that are about to commit.
    pub(super) async fn archive_journal(&mut self, last: &[Value]) -> Result<()> {
        if !self.run.reads_files {
            return Ok(());
        }
        let scopes: Vec<_> = match self.run.shape.is_partitioned {
            true => (0..self.sum().await?.partitions.len()).map(Some).collect(),
            false => (self.checkpoint.sequence > 0).then_some(None).into_iter().collect(),
        };
        let (mut page, mut number) = (b"[".to_vec(), 0);
        for table in scopes.into_iter().map(|partition| self.table_of(partition)).collect::<Vec<_>>() {
            let mut next = Some(0);
            while let Some(first) = next.take() {
                let list = table.list(Log::Journal, first, Some(ROWS_AT_ONCE));
                let rows = self.session.transact(&list).await.map_err(of_no_record)?;
                for row in &rows {
                    page.extend(row.try_get::<Vec<u8>, _>("state").map_err(classify)?);
                    page.push(b',');
                }
                if let Some(row) = rows.get(ROWS_AT_ONCE as usize - 1) {
                    next = Some(row.try_get::<i64, _>("number").map_err(classify)? + 1);
                }
                if page.len() >= PAGE_BYTES {
                    self.store_page(number, std::mem::replace(&mut page, b"[".to_vec()), &[]).await?;
                    number += 1;
                }
            }
        }
        self.store_page(number, page, last).await
    }

    async fn store_page(&self, number: u32, mut page: Vec<u8>, last: &[Value]) -> Result<()> {
        page.extend(to_json(&last));
        page.push(b']');
        let (lease, step) = (&self.run.lease, &self.run.context.step);
        lease.write(|| lease.claim().store_journal(step, number, &page)).await
    }

    fn table_of(&self, partition: Option<usize>) -> Table {
        let scope = partition.map_or(self.table.scope.clone(), |number| format!("{}/{number}", self.table.step));
        Table { scope, ..self.table.clone() }
    }
}
