//! What tells one scope from another, across instances.

/// The rows of a table that are replaced.
pub(crate) struct ScopeIdentity {
    /// It is the same just for the same rows of the same table, if the `values` are equal too.
    pub text: String,
    /// Those that may be equal although they are spelt differently, which only the server can tell.
    pub values: Vec<ScopeValue>,
}

pub(crate) struct ScopeValue {
    pub literal: String,
    /// The name of its type.
    pub kind: String,
    /// Its `collate` clause, or nothing.
    pub collation: String,
}

impl ScopeValue {
    /// SQL for the stored value with this index, as one of its kind.
    pub(crate) fn stored(&self, index: usize) -> String {
        format!("((convert_from(state, 'UTF8')::text[])[{}]::{}{})", index + 1, self.kind, self.collation)
    }
}
