//! What the steps before a step have left for it to check.

use std::collections::BTreeSet;

use tranche_crds::{Graph, Phase, Step};

use super::Flow;
use crate::job::{data_flow::may_pass_rows_on, earlier::CompletedStep, inputs::EarlierReader, loaded::LoadedTable};

impl<'a> Flow<'a> {
    fn phase_of(&self, step: &Step) -> Phase {
        self.records.get(&step.name).map_or(Phase::Pending, |record| record.status.phase)
    }

    /// Those of these steps that have completed with a checkpoint in a target.
    pub(super) fn completed_among(&self, graph: &Graph, among: &BTreeSet<usize>) -> Vec<CompletedStep<'a>> {
        let steps = &self.running.context.job.spec.steps;
        let is_completed = |&index: &usize| self.phase_of(&steps[index]) == Phase::Completed;
        let completed: Vec<_> = (0..steps.len()).filter(is_completed).collect();
        let entry = |&index: &usize| {
            let later = completed.iter().filter(|&&other| graph.ancestors[other].contains(&index));
            let later: Vec<_> = later.map(|&other| &steps[other]).collect();
            let is_passed_on = later.iter().any(|step| may_pass_rows_on(step));
            // A staging table that is filled again holds the later step's rows, and no longer this one's.
            let is_loaded_again = |table: &LoadedTable<'_>| {
                is_passed_on && later.iter().flat_map(|step| LoadedTable::all_of(step)).any(|it| it.name == table.name)
            };
            let step = &steps[index];
            let tables = LoadedTable::all_of(step).filter(|table| !is_loaded_again(table)).collect();
            CompletedStep { step, commits: self.records[&step.name].commits, tables, later }
        };
        let has_target = |index: &&usize| among.contains(index) && steps[**index].target_connections().next().is_some();
        completed.iter().filter(has_target).map(entry).collect()
    }

    /// Those of the steps before a `move` whose files it must leave unless they have been read.
    ///
    /// A `move` that the manifest chooses for a reader which failed or did not run, as one to a folder of rejected files
    /// is, moves that reader's files as they are.
    pub(super) fn readers_before(&self, step: &'a Step, earlier: &[&'a Step]) -> Vec<EarlierReader<'a>> {
        let is_on_a_branch_of = |reader: &Step| {
            let taken = earlier.iter().copied().filter(|other| self.phase_of(other) != Phase::Omitted);
            taken.chain([step]).any(|other| other.branches_on(&reader.name))
        };
        let readers = earlier.iter().filter(|other| other.reader.as_ref().is_some_and(|reader| reader.file.is_some()));
        let readers = readers.map(|&step| EarlierReader { step, phase: self.phase_of(step) });
        let is_heeded = |reader: &EarlierReader<'_>| {
            reader.phase == Phase::Completed
                || step.condition.is_none() && !(reader.phase == Phase::Failed && is_on_a_branch_of(reader.step))
        };
        readers.filter(|reader| step.move_files.is_some() && is_heeded(reader)).collect()
    }
}
