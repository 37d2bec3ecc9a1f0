//! Remembers what a heap's JSON texts were parsed into, so that a path in a loop does not parse its text each time.

use std::{collections::HashMap, ops::Range};

use crate::{Span, Value, heap::Mark};

#[derive(Clone, Debug, Default)]
pub(crate) struct ParsedJson {
    values: HashMap<Range<usize>, Value>,
    /// Each text in the order of parsing, and how full the heap was afterwards.
    order: Vec<(Span, Mark)>,
}

impl ParsedJson {
    /// Shorter text is parsed again, which costs little and leaves nothing in the heap.
    const MIN_BYTES: usize = 256;

    #[inline]
    pub(crate) fn get(&self, text: Span) -> Option<Value> {
        if text.range().len() < Self::MIN_BYTES { None } else { self.values.get(&text.range()).copied() }
    }

    /// `end` is how full the heap is with the value in it. Returns whether the value is remembered.
    pub(crate) fn insert(&mut self, text: Span, value: Value, end: Mark) -> bool {
        let is_long = text.range().len() >= Self::MIN_BYTES;
        if is_long {
            self.values.insert(text.range(), value);
            self.order.push((text, end));
        }
        is_long
    }

    /// Forgets the values that a heap loses when it is cut back to this size.
    #[inline]
    pub(crate) fn truncate(&mut self, size: usize) {
        while let Some((text, _)) = self.order.pop_if(|(_, end)| end.size() > size) {
            self.values.remove(&text.range());
        }
    }

    pub(crate) fn clear(&mut self) {
        self.values.clear();
        self.order.clear();
    }
}
