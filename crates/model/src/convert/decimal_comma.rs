//! Decides when `1.234` is ambiguous: it is a fraction, unless the input may have decimal commas.
//!
//! There are three sources of evidence, and each only ever causes a refusal, never another value. So no value depends
//! on where a restart began.
//!
//! - The first rows of a file: [`column_has_decimal_commas`].
//! - The earlier values of a numeric field: [`DecimalSeparatorSeen`].
//! - For text that is converted later than in the reader, the input that it came from: [`refuse_ambiguous_point`].

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::{
    CURRENCY_SIGNS, Refusal, is_amount,
    number::{NumberFormat, has_ambiguous_point},
};
use crate::{Fault, FieldType, Heap, Result, Row, Span, Value};

/// Whether a column has a clear decimal comma, and at least half of its values are numbers.
pub fn column_has_decimal_commas<'a>(values: impl Iterator<Item = &'a str> + Clone) -> bool {
    let values = values.filter(|value| !value.is_empty());
    values.clone().any(has_decimal_comma)
        && values.clone().filter(|value| is_amount(value)).count() * 2 >= values.count()
}

/// Whether text is an amount such as `12,5` or `1.234.567`.
fn has_decimal_comma(text: &str) -> bool {
    let format = NumberFormat::default();
    (text.contains(',') || text.matches('.').count() > 1)
        && format.decimal(text.replace(CURRENCY_SIGNS, "").trim()).is_ok()
        && format.seen.is(DecimalSeparatorSeen::Comma)
}

/// The decimal separator that the values of a field have suggested so far. Checkpoints store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalSeparatorSeen {
    /// `1.234`, which was read as a fraction.
    #[serde(rename = "doubtfulPoint")]
    Point = 1,
    /// `12,5` or `1.234.567`, beside which `1.234` is more than a thousand.
    #[serde(rename = "decimalComma")]
    Comma,
}

/// Holds the first separator that a field has suggested, and refuses the other from then on.
#[derive(Debug, Default)]
pub(super) struct FirstSeparator(AtomicU8);

impl FirstSeparator {
    #[inline]
    pub(super) fn is(&self, separator: DecimalSeparatorSeen) -> bool {
        self.0.load(Relaxed) == separator as u8
    }

    pub(super) fn get(&self) -> Option<DecimalSeparatorSeen> {
        [DecimalSeparatorSeen::Point, DecimalSeparatorSeen::Comma].into_iter().find(|&separator| self.is(separator))
    }

    pub(super) fn record(&self, separator: DecimalSeparatorSeen) -> Result<(), Refusal> {
        let _ = self.0.compare_exchange(0, separator as u8, Relaxed, Relaxed);
        self.is(separator).then_some(()).ok_or(Refusal::MixedSeparators)
    }
}

impl Clone for FirstSeparator {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

/// Which of a heap's text comes from an input that may have decimal commas.
#[derive(Clone, Debug, Default)]
pub(crate) struct DecimalCommaText {
    is_expected: bool,
    /// The spans, in order, that do not come from that input.
    exempt: Vec<Span>,
}

impl DecimalCommaText {
    #[inline]
    pub(crate) fn contains(&self, text: Span) -> bool {
        self.is_expected && {
            let start = text.range().start;
            let next = self.exempt.partition_point(|exempt| exempt.range().end <= start);
            self.exempt.get(next).is_none_or(|exempt| exempt.range().start > start)
        }
    }

    /// Forgets the text after this length.
    #[inline]
    pub(crate) fn truncate(&mut self, length: usize) {
        while self.exempt.pop_if(|exempt| exempt.range().end > length).is_some() {}
    }
}

impl Heap {
    /// Notes that the input may have decimal commas. Until the heap is cleared, its text `1.234`, and any such text
    /// that an expression makes, is [ambiguous](refuse_ambiguous_point) as a number.
    #[inline]
    pub fn expect_decimal_commas(&mut self) {
        self.decimal_commas.is_expected = true;
    }

    /// Whether [`Self::expect_decimal_commas`] has been called.
    #[inline]
    pub fn expects_decimal_commas(&self) -> bool {
        self.decimal_commas.is_expected
    }

    /// Runs `store`, whose text has decimal points whatever the input has, as a program's answer does.
    pub fn with_decimal_points<T>(&mut self, store: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.mark();
        let stored = store(self);
        if self.decimal_commas.is_expected {
            let text = self.text_since(start);
            self.decimal_commas.exempt.push(text);
        }
        stored
    }

    /// The text of the row `input` that equals a value which a program has returned, under any name. If the program
    /// has only passed on the input's `1.234`, that is as ambiguous as it was.
    pub fn same_text_in(&self, input: Row, returned: Value) -> Option<Value> {
        let (Value::Text(span), true) = (returned, self.expects_decimal_commas()) else { return None };
        let text = Some(self.text(span)).filter(|text| text.contains('.'))?;
        self.values(input).iter().copied().find(|old| matches!(*old, Value::Text(old) if self.text(old) == text))
    }

    /// Copies text of another heap into this one, where it is as ambiguous as it was.
    pub(crate) fn import_text(&mut self, text: Span, from: &Heap) -> Value {
        match from.expects_decimal_commas() && !from.decimal_commas.contains(text) {
            true => self.with_decimal_points(|heap| heap.new_text(from.text(text))),
            false => self.new_text(from.text(text)),
        }
    }
}

/// Refuses `1.234` if it is [from an input](Heap::expect_decimal_commas) that may have decimal commas. Call it before
/// making a number of text that a reader has left as text.
#[inline]
pub fn refuse_ambiguous_point(text: Span, heap: &Heap) -> Result<()> {
    if heap.decimal_commas.contains(text) && has_ambiguous_point(heap.text(text).trim()) {
        return Err(with_number_remedy(Refusal::AmbiguousPoint.fault(FieldType::Decimal, None, heap.text(text))));
    }
    Ok(())
}

/// Gives the fault of an ambiguous number the remedy for text that is converted later than in the reader.
#[cold]
pub fn with_number_remedy(fault: Fault) -> Fault {
    if fault.is_of_record() {
        return fault;
    }
    fault.with_remedy(
        "Name the decimal separator with decimal(text, ',') or decimal(text, '.'), \
         or give the reader's field a `type` of number and a `decimalSeparator`",
    )
}
