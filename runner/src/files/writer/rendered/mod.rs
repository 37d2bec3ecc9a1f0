//! Files that can be written only once all of their items are known: one for each key, or with groups, or with figures
//! in a header.
//!
//! The [`encoder`] puts beside each record all that a header or a footer could ask of it. The [`index`] sorts a chunk's
//! rows into [`blocks`] for each file, and sees that groups stay together. The [`renderer`] follows a file's blocks, and
//! adds up each group just ahead of writing it. Nothing in the spool depends on the headers and footers, so they may be
//! mended between two executions.

mod blocks;
mod encoder;
mod first;
mod index;
mod renderer;
mod tally;

use std::{io, sync::Arc};

use tranche_model::{Result, TotalExpr};

use self::{
    encoder::TaggingEncoder,
    index::{Index, OutputFile},
    renderer::Renderer,
};
use super::{Plan, output::Output};
use crate::{
    contract::{Encoded, Encoder},
    formats::{Frame, RowEncoder},
    storage::{Content, disk::spool::Durable},
};

pub(super) struct Rendered {
    plan: Arc<Plan>,
    index: Index,
    /// The files, once this process has found that all of them can be rendered.
    rehearsed: Option<Vec<OutputFile>>,
}

impl Rendered {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        Self { index: Index::new(Arc::clone(&plan)), plan, rehearsed: None }
    }

    pub(super) fn encoder(&self, records: RowEncoder, frame: &Frame) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(TaggingEncoder::new(&self.plan, records, frame)?))
    }

    /// Learns what files and groups the committed rows have.
    pub(super) async fn restore(&mut self, output: &Output, committed: &Durable) -> Result<()> {
        let (plan, length) = (Arc::clone(&self.plan), committed.content.length);
        self.index = output.read_back(committed, move |mut spool| Index::read(plan, &mut spool, length)).await?;
        Ok(())
    }

    /// Appends a chunk's rows to the bytes that are next to be spooled.
    pub(super) fn write(&mut self, rows: &Encoded, pending: &mut Vec<u8>) -> Result<()> {
        self.index.write(rows, pending)
    }

    /// How many files the last [`Self::rehearse`] has found.
    pub(super) fn files(&self) -> u64 {
        self.rehearsed.as_ref().map_or(0, Vec::len) as u64
    }

    /// Renders every file and keeps none, so that a fault shows before the last commit. Returns the fingerprint of
    /// their names and records.
    pub(super) async fn rehearse(&mut self, output: &Output, whole: &Durable) -> Result<Content> {
        let (plan, files) = (Arc::clone(&self.plan), self.index.take_files());
        let rehearse = move |spool| Ok((Renderer::new(plan, spool)?.rehearse(&files)?, files));
        let (fingerprint, files) = output.read_back(whole, rehearse).await?;
        self.rehearsed = Some(files);
        Ok(fingerprint)
    }

    pub(super) async fn publish(&mut self, output: &mut Output, whole: Durable, fingerprint: Content) -> Result<()> {
        let (plan, rehearsed, length) = (Arc::clone(&self.plan), self.rehearsed.take(), whole.content.length);
        let publishing = output.publish_with(fingerprint, whole, move |mut spool, publication| {
            let is_rehearsed = rehearsed.is_some();
            let files = match rehearsed {
                Some(files) => files,
                None => Index::read(Arc::clone(&plan), &mut spool, length)?.take_files(),
            };
            let mut renderer = Renderer::new(plan, spool)?;
            // The manifest may have been edited since the last commit.
            if !is_rehearsed {
                renderer.rehearse(&files)?;
            }
            publication.check_names(files.iter().map(|file| &*file.name))?;
            files.iter().try_for_each(|file| {
                publication.deliver(&file.name, |out: &mut dyn io::Write| renderer.render(file, out))
            })
        });
        publishing.await
    }
}

impl Plan {
    /// The step's totals, in the order of a row's terms.
    fn totals(&self) -> Result<Vec<TotalExpr>> {
        let (step, scope) = (self.context.spec(), self.context.scope.with_item());
        let is_of_items = step.writers.iter().any(|writer| writer.file.as_ref() == Some(&self.spec));
        step.totals.values().filter(|_| is_of_items).map(|source| TotalExpr::compile(source, &scope)).collect()
    }
}
