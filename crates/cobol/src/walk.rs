//! Goes through the items of one record, choosing among redefinitions and repeating tables.

use std::ops::Range;

use tranche_model::{Bindings, ErrorClass, Fault, Heap, Reason, Result, Row, Value};

use crate::{
    Form,
    decoder::Layout,
    field::place,
    item::{Item, Kind, Occurs, lineage, siblings},
    plan::{Condition, Output},
};

const PLAIN: Output = Output { slot: 0, form: Form::Trimmed, may_be_blank: false };

/// Memory that one walk leaves to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    /// Each change of the shift, with the index of the first item that it holds for.
    shifts: Vec<(usize, isize)>,
    /// The elements of the lists that are being made.
    elements: Vec<Value>,
    /// For the fields that a condition or a table looks at.
    heap: Heap,
    /// Where a survey has met items that are not characters, and floats that are wanted.
    pub binary: Vec<Range<usize>>,
    pub floats: Vec<Range<usize>>,
}

pub(crate) struct Walk<'a> {
    pub layout: &'a Layout,
    pub conditions: &'a mut [Condition],
    pub scratch: &'a mut Scratch,
    /// The record, and any spaces that stand in for its end.
    pub bytes: &'a [u8],
    /// Its length without those.
    pub length: usize,
    pub bindings: &'a Bindings<'a>,
    pub heap: &'a mut Heap,
    /// Whether it notes where items are, and makes no values.
    pub is_survey: bool,
    /// How far items lie from their offsets, in a later element or after a table that is not full.
    pub shift: isize,
    /// The end of the bytes that have been described.
    pub reach: usize,
}

impl<'a> Walk<'a> {
    pub(crate) fn run(mut self, row: Option<Row>) -> Result<usize> {
        let Scratch { shifts, elements, binary, floats, .. } = &mut *self.scratch;
        shifts.clear();
        elements.clear();
        binary.clear();
        floats.clear();
        self.parts(0, row).map(|()| self.reach)
    }

    fn items(&self) -> &'a [Item] {
        &self.layout.copybook.items
    }

    fn parts(&mut self, group: usize, row: Option<Row>) -> Result<()> {
        let (items, mut index) = (self.items(), group + 1);
        while index < items[group].end {
            let item = &items[index];
            if item.area.end > item.end {
                self.redefinitions(index, row)?;
            } else if self.holds(index)? != Some(false) {
                self.item(index, row)?;
            }
            index = item.area.end;
        }
        Ok(())
    }

    fn redefinitions(&mut self, first: usize, row: Option<Row>) -> Result<()> {
        let (items, steps) = (self.items(), &self.layout.plan.steps);
        let (mut is_replaced, mut is_described) = (false, false);
        for index in siblings(items, items[first].end..items[first].area.end).chain([first]) {
            let holds = self.holds(index)?;
            is_replaced |= holds == Some(true) && steps[index].replaces;
            if holds.unwrap_or(index != first || !is_replaced) {
                let (shift, shifts) = (self.shift, self.scratch.shifts.len());
                self.item(index, row)?;
                self.scratch.shifts.truncate(shifts);
                (self.shift, is_described) = (shift, true);
            }
        }
        let area = || siblings(items, items[first].area.clone());
        if is_described || self.is_survey {
            return Ok(());
        }
        let (at, size) = (self.position(first), area().map(|index| items[index].full_size()).max().unwrap_or(0));
        self.reach = self.reach.max(at + size);
        if self.is_blank(at..at + size) || !area().any(|index| steps[index].is_used) {
            return Ok(());
        }
        let cause = format!(
            "{} not blank, and no entry of `when` for {} or what redefines it holds",
            place(at, size),
            items[first].label()
        );
        Err(Fault::record(ErrorClass::PARSE_PATTERN, cause))
    }

    #[inline]
    fn item(&mut self, index: usize, row: Option<Row>) -> Result<()> {
        let value = match self.items()[index].occurs {
            Some(occurs) => self.table(index, occurs, row.is_some())?,
            None => self.occurrence(index, row)?,
        };
        if let (Some(row), Some(output)) = (row, self.layout.plan.steps[index].output) {
            self.heap.set(row, output.slot, value);
        }
        Ok(())
    }

    /// The value of an item, or of one element if it is a table. Its parts go into `row`.
    #[inline]
    fn occurrence(&mut self, index: usize, row: Option<Row>) -> Result<Value> {
        let (item, step, at) = (&self.items()[index], &self.layout.plan.steps[index], self.position(index));
        if matches!(item.kind, Kind::Group) {
            self.parts(index, row)?;
        } else {
            self.reach = self.reach.max(at + item.size);
        }
        if self.is_survey && item.is_binary() {
            self.scratch.binary.push(at..at + item.size);
            self.scratch
                .floats
                .extend((step.is_used && matches!(item.kind, Kind::Float)).then_some(at..at + item.size));
        }
        match step.output.filter(|_| !self.is_survey && step.element.is_none()) {
            None => Ok(Value::Null),
            Some(output) => (self.bytes_at(item, at))
                .and_then(|bytes| self.layout.representation.value(item, bytes, at, output, self.heap))
                .map_err(|fault| self.blame(index, fault)),
        }
    }

    fn table(&mut self, index: usize, occurs: Occurs, has_row: bool) -> Result<Value> {
        let (item, step) = (&self.items()[index], &self.layout.plan.steps[index]);
        let count = match self.count(index, occurs) {
            Err(_) if !step.is_used && !step.has_follower => occurs.most,
            count => count?,
        };
        let (start, shifts, elements) = (self.position(index), self.scratch.shifts.len(), self.scratch.elements.len());
        let is_wanted = has_row && step.output.is_some();
        for _ in 0..count {
            self.scratch.shifts.push((index, self.shift));
            let row = step.element.as_ref().filter(|_| is_wanted).map(|schema| self.heap.new_row(schema));
            let value = self.occurrence(index, row)?;
            self.scratch.elements.extend(is_wanted.then_some(row.map_or(value, Value::Row)));
            self.scratch.shifts.truncate(shifts);
            self.shift += item.size as isize;
        }
        self.shift -= (count * item.size) as isize;
        if count < occurs.most {
            self.pass_unused(index, start + count * item.size..start + item.full_size())?;
        }
        self.scratch.shifts.push((item.end, self.shift));
        let list = self.heap.new_list(&self.scratch.elements[elements..]);
        self.scratch.elements.truncate(elements);
        Ok(list)
    }

    fn count(&mut self, table: usize, occurs: Occurs) -> Result<usize> {
        let Some(field) = occurs.count else { return Ok(occurs.most) };
        self.scratch.heap.clear();
        let count = match self.look_at(field)? {
            Value::Int(count) => count.into(),
            Value::Decimal(count) => count.units(),
            _ => -1,
        };
        let allowed = occurs.least..=occurs.most;
        usize::try_from(count).ok().filter(|count| allowed.contains(count)).ok_or_else(|| {
            let cause = format!(
                "is not from {} to {}, as the count of {} must be",
                occurs.least,
                occurs.most,
                self.items()[table].label()
            );
            self.blame(field, Fault::record(ErrorClass::PARSE_VALUE, cause).with_detail(count.to_string()))
        })
    }

    /// Goes past the room of the elements that a table does not have, which a record may or may not hold.
    fn pass_unused(&mut self, table: usize, room: Range<usize>) -> Result<()> {
        let items = self.items();
        let full_length = lineage(items, table).last().map_or(0, |record| items[record].full_size());
        if self.layout.slides.unwrap_or(self.bytes.len() < full_length) {
            self.shift -= room.len() as isize;
            return Ok(());
        }
        self.reach = self.reach.max(room.end);
        // A record that was written without the room has its later fields there, whatever it was then padded with.
        let is_in_doubt = self.layout.slides.is_none() && self.layout.plan.steps[table].has_follower && !self.is_survey;
        if is_in_doubt && !self.is_blank(room) {
            let cause = format!(
                "the fields after {} may come after its last element, or after the room for all",
                items[table].label()
            );
            let remedy =
                "Set `odoSlide: true` for the first, which is what IBM's compilers write, or `odoSlide: false`";
            return Err(Fault::new(Reason::AmbiguousInput, cause).with_remedy(remedy));
        }
        Ok(())
    }

    /// `None` if the item has no condition.
    #[inline]
    fn holds(&mut self, index: usize) -> Result<Option<bool>> {
        self.layout.plan.steps[index].condition.map(|condition| self.test(condition)).transpose()
    }

    fn test(&mut self, condition: usize) -> Result<bool> {
        self.scratch.heap.clear();
        let row = self.scratch.heap.new_row(&self.conditions[condition].schema);
        for slot in 0..self.conditions[condition].fields.len() {
            let field = self.conditions[condition].fields[slot];
            let value = match self.look_at(field) {
                // The bytes may be another layout's. If they are not, the field fails when it is read.
                Err(fault) if fault.is_of_record() && self.layout.copybook.redefinition_of(field).is_some() => {
                    Value::Null
                }
                value => value?,
            };
            self.scratch.heap.set(row, slot, value);
        }
        let bindings = Bindings { item: Value::Row(row), ..*self.bindings };
        Ok(self.conditions[condition].expr.test(&mut self.scratch.heap, &bindings)? == Some(true))
    }

    /// The value of a field before or after the walk's place, in the scratch heap.
    fn look_at(&mut self, field: usize) -> Result<Value> {
        let (item, shifts) = (&self.items()[field], &self.scratch.shifts);
        let shift =
            shifts[..shifts.partition_point(|&(first, _)| first <= field)].last().map_or(0, |&(_, shift)| shift);
        let at = item.offset.saturating_add_signed(shift);
        let may_be_blank = self.layout.plan.steps[field].output.is_some_and(|output| output.may_be_blank);
        let output = Output { may_be_blank, ..PLAIN };
        (self.bytes_at(item, at))
            .and_then(|bytes| self.layout.representation.value(item, bytes, at, output, &mut self.scratch.heap))
            .map_err(|fault| self.blame(field, fault))
    }

    #[inline]
    fn position(&self, index: usize) -> usize {
        self.items()[index].offset.saturating_add_signed(self.shift)
    }

    #[inline]
    fn bytes_at(&self, item: &Item, at: usize) -> Result<&'a [u8]> {
        let end = at + item.size;
        self.bytes.get(at..end).filter(|_| end <= self.length || !item.is_binary()).ok_or_else(|| {
            let cause = format!("{} missing, as the record has only {}", place(at, item.size), self.length);
            Fault::record(ErrorClass::PARSE_COLUMNS, cause)
        })
    }

    fn is_blank(&self, range: Range<usize>) -> bool {
        let [start, end] = [range.start, range.end].map(|at| at.min(self.bytes.len()));
        self.layout.representation.is_blank(&self.bytes[start..end])
    }

    /// Names the field, and the condition that it may lack.
    #[cold]
    fn blame(&self, index: usize, fault: Fault) -> Fault {
        let Layout { copybook, plan, .. } = self.layout;
        let top_slot = plan.steps[index].output.filter(|_| copybook.table_of(index) == 0).map(|output| output.slot);
        let fault = fault.with_field(top_slot.map_or(&copybook.items[index].name, |slot| &plan.schema.fields()[slot]));
        let unguarded = copybook.redefinition_of(index).filter(|&item| plan.steps[item].condition.is_none());
        match unguarded.map(|item| &copybook.items[item].name).filter(|name| !name.is_empty() && fault.is_of_record()) {
            Some(name) => {
                let remedy = format!("If `{name}` is not in every record, say in `when` which have it");
                let remedy = fault.remedy.iter().fold(remedy, |remedy, other| format!("{remedy}. {other}"));
                fault.with_remedy(remedy)
            }
            None => fault,
        }
    }
}
