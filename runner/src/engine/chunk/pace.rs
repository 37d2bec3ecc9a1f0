//! Keeps the chunks of a step with a rate limit short in time. One of the usual size would keep its transaction open
//! for minutes, and have many calls repeated after a crash.

use super::records::Chunk;

/// How fast a step's slowest part takes items.
pub(crate) struct Pace {
    /// About a second's items.
    pub items: usize,
    /// The indexes of the writers that have a limit.
    pub writers: Vec<usize>,
}

impl Pace {
    /// How many records a chunk's next batch may have. Only those count that reach a writer with a limit, so the others
    /// go at full speed. A processor's time is spent while the chunk fills, which ends it soon enough.
    pub(super) fn room(&self, chunk: &Chunk) -> usize {
        let rows = self.writers.iter().map(|&writer| chunk.output.rows[writer].len()).max();
        self.items.saturating_sub(rows.unwrap_or_default())
    }
}
