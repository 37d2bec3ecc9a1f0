//! The columns of a step's queries, which are known only once its reader and its lookups have asked the server.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::ColumnType;

#[derive(Debug)]
pub(crate) struct QueryColumn {
    pub name: String,
    pub kind: ColumnType,
    /// The name of its type, if its values are read as text whose order is not theirs.
    pub unordered_type: Option<String>,
}

/// A query's `connection` and its text.
type QueryKey = (Option<String>, String);

#[derive(Debug, Default)]
pub(crate) struct QueryColumns(Mutex<HashMap<QueryKey, Arc<[QueryColumn]>>>);

impl QueryColumns {
    pub(crate) fn set(&self, connection: Option<&str>, query: &str, columns: Arc<[QueryColumn]>) {
        self.known().insert((connection.map(str::to_owned), query.to_owned()), columns);
    }

    pub(crate) fn get(&self, connection: Option<&str>, query: &str) -> Option<Arc<[QueryColumn]>> {
        self.known().get(&(connection.map(str::to_owned), query.to_owned())).cloned()
    }

    fn known(&self) -> MutexGuard<'_, HashMap<QueryKey, Arc<[QueryColumn]>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
