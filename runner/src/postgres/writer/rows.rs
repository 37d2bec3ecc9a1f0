//! Chooses the statements for a table's rows. Several connections may use it at once.

use std::{ops::Range, sync::Arc};

use async_trait::async_trait;
use tokio::sync::OnceCell;
use tranche_model::{ErrorClass, Fault, Result};

use super::{
    catalog::Table,
    conflict::Conflict,
    copy::{can_copy, copy_rows},
    effects::Effects,
    guard::RowPlace,
    insert::Insert,
    layout::Layouts,
    precheck::{ConstraintCheck, Precheck},
    upsert::{Experience, Upsert},
};
use crate::{
    contract::{Encoded, OverlappingWriter, Transaction, Written},
    postgres::Session,
};

pub(super) struct RowWriter {
    pub table: Arc<Table>,
    pub conflict: Option<Conflict>,
    pub layouts: Layouts,
    pub effects: Effects,
    /// Looked up when first wanted.
    checks: OnceCell<Vec<ConstraintCheck>>,
    experience: Experience,
}

impl RowWriter {
    pub(super) async fn new(table: Arc<Table>, conflict: Option<Conflict>, session: &mut Session) -> Result<Self> {
        let effects = Effects::of(&table, conflict.as_ref(), session).await?;
        let (layouts, checks, experience) = Default::default();
        Ok(Self { table, conflict, layouts, effects, checks, experience })
    }

    /// Writes a range of rows that have these columns, in the quickest way.
    pub(super) async fn write_run(
        &self,
        session: &mut Session,
        columns: &[usize],
        (rows, range): (&Encoded, Range<usize>),
        ignored: &mut Vec<usize>,
    ) -> Result<()> {
        let Self { table, effects, experience, .. } = self;
        match &self.conflict {
            _ if range.is_empty() => Ok(()),
            Some(conflict) => {
                let upsert = Upsert { table, effects, conflict, columns, experience };
                upsert.run(session, rows, range, ignored).await.map_err(|fault| self.explain(fault))
            }
            None if can_copy(table, columns) => copy_rows(session, table, columns, rows, range).await,
            None => Insert::new(table, columns, None, false).run(session, rows, range, ignored).await.map(drop),
        }
    }

    /// As [`Self::write_run`], with INSERT, which says where the last row lands.
    pub(super) async fn write_and_locate(
        &self,
        session: &mut Session,
        columns: &[usize],
        (rows, range): (&Encoded, Range<usize>),
        ignored: &mut Vec<usize>,
    ) -> Result<Option<RowPlace>> {
        let insert = Insert::new(&self.table, columns, self.conflict.as_ref(), true);
        insert.run(session, rows, range, ignored).await.map_err(|fault| self.explain(fault))
    }

    /// See [`ItemWriter::write_prechecked`](crate::contract::ItemWriter::write_prechecked).
    pub(super) async fn write_prechecked(
        &self,
        session: &mut Session,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Written>> {
        let Some((layout, _)) = rows.runs().next().filter(|(_, range)| range.len() == rows.len()) else {
            return Ok(None);
        };
        let (table, columns) = (&*self.table, self.layouts.columns(layout));
        if !self.can_precheck(&columns) {
            return Ok(None);
        }
        let checks = self.checks.get_or_try_init(|| ConstraintCheck::all_of(table, session)).await?;
        let Some(precheck) = Precheck::new(table, &columns, checks, classes) else { return Ok(None) };
        let rejected = precheck.write(session, rows).await?;
        Ok(rejected.map(|rejected| Written { rejected, ..Written::default() }))
    }

    fn can_precheck(&self, columns: &[usize]) -> bool {
        self.conflict.is_none() && self.table.may_select && can_copy(&self.table, columns)
    }

    fn explain(&self, fault: Fault) -> Fault {
        match &self.conflict {
            Some(conflict) => conflict.explain(&self.table, fault),
            None => fault,
        }
    }
}

#[async_trait]
impl OverlappingWriter for RowWriter {
    async fn write(
        &self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Written>> {
        let (session, mut written) = (transaction.session(), Written::default());
        if !classes.is_empty() {
            return self.write_prechecked(session, rows, classes).await;
        }
        for (layout, range) in rows.runs() {
            self.write_run(session, &self.layouts.columns(layout), (rows, range), &mut written.ignored).await?;
        }
        Ok(Some(written))
    }
}
