//! Chooses the statements for a table's rows. Several connections may use it at once.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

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
    upsert::{Experience, LEAST_ROWS, Upsert},
};
use crate::{
    contract::{Encoded, OverlappingWriter, Transaction, Written},
    postgres::Session,
};

pub(super) struct RowWriter {
    pub table: Arc<Table>,
    pub conflict: Option<Conflict>,
    layouts: Layouts,
    /// The columns that each row has after those of its layout.
    last_columns: Vec<usize>,
    /// Looked up by the first write that is large, or that comes after they were missed. A small load never needs them.
    effects: OnceCell<Effects>,
    has_missed_effects: AtomicBool,
    /// Looked up when first wanted.
    checks: OnceCell<Vec<ConstraintCheck>>,
    experience: Experience,
}

impl RowWriter {
    pub(super) fn new(
        table: Arc<Table>,
        conflict: Option<Conflict>,
        layouts: Layouts,
        last_columns: Vec<usize>,
    ) -> Self {
        let (effects, has_missed_effects, checks, experience) = Default::default();
        Self { table, conflict, layouts, last_columns, effects, has_missed_effects, checks, experience }
    }

    /// The columns that rows of this layout have.
    pub(super) fn columns(&self, layout: u32) -> Arc<[usize]> {
        let columns = self.layouts.columns(layout);
        if self.last_columns.is_empty() { columns } else { [&*columns, &self.last_columns].concat().into() }
    }

    /// The table's effects, if it is known that the order of these rows cannot show.
    pub(super) fn effects_in_any_order(&self, rows: &Encoded) -> Option<&Effects> {
        self.has_missed_effects.store(true, Ordering::Relaxed);
        let ignores_order = |effects: &&Effects| {
            layouts_of(rows).into_iter().all(|layout| effects.ignores_order(&self.table, &self.columns(layout)))
        };
        self.effects.get().filter(ignores_order)
    }

    async fn effects_for(&self, session: &mut Session, rows: &Encoded) -> Result<Option<&Effects>> {
        if rows.len() < LEAST_ROWS && !self.has_missed_effects.load(Ordering::Relaxed) {
            return Ok(None);
        }
        self.effects.get_or_try_init(|| Effects::of(&self.table, self.conflict.as_ref(), session)).await.map(Some)
    }

    /// Writes all of the rows, in the quickest way.
    pub(super) async fn write_all(&self, session: &mut Session, rows: &Encoded) -> Result<Written> {
        let mut written = Written::default();
        for (layout, range) in rows.runs() {
            self.write_run(session, &self.columns(layout), (rows, range), &mut written.ignored).await?;
        }
        Ok(written)
    }

    /// Writes a range of rows that have these columns, in the quickest way.
    pub(super) async fn write_run(
        &self,
        session: &mut Session,
        columns: &[usize],
        (rows, range): (&Encoded, Range<usize>),
        ignored: &mut Vec<usize>,
    ) -> Result<()> {
        let Self { table, experience, .. } = self;
        let written = match (&self.conflict, self.effects_for(session, rows).await?) {
            _ if range.is_empty() => Ok(()),
            (Some(conflict), Some(effects)) => {
                Upsert { table, effects, conflict, columns, experience }.run(session, rows, range, ignored).await
            }
            (None, _) if can_copy(table, columns) => copy_rows(session, table, columns, rows, range).await,
            (conflict, _) => {
                Insert::new(table, columns, conflict.as_ref(), false).run(session, rows, range, ignored).await.map(drop)
            }
        };
        written.map_err(|fault| self.explain(fault))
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
        let Some(precheck) = self.precheck(session, rows, classes).await? else { return Ok(None) };
        let rejected = precheck.write(session, rows).await?;
        Ok(rejected.map(|rejected| Written { rejected, ..Written::default() }))
    }

    /// A quick way to find those of the rows that have errors of these classes, if there is one.
    pub(super) async fn precheck(
        &self,
        session: &mut Session,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Precheck<'_>>> {
        let [layout] = layouts_of(rows)[..] else { return Ok(None) };
        let (table, columns) = (&*self.table, self.columns(layout));
        if !self.can_precheck(&columns) {
            return Ok(None);
        }
        self.effects_for(session, rows).await?;
        let checks = self.checks.get_or_try_init(|| ConstraintCheck::all_of(table, session)).await?;
        Ok(Precheck::new(table, columns, checks, classes))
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
        match classes {
            [] => self.write_all(transaction.session(), rows).await.map(Some),
            _ => self.write_prechecked(transaction.session(), rows, classes).await,
        }
    }
}

/// The layouts that these rows have, each once.
pub(super) fn layouts_of(rows: &Encoded) -> Vec<u32> {
    let mut layouts = Vec::new();
    for (layout, _) in rows.runs() {
        if !layouts.contains(&layout) {
            layouts.push(layout);
        }
    }
    layouts
}
