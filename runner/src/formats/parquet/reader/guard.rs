//! Turns whatever the library makes of a damaged file into a fault.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use parquet::errors::ParquetError;
use tranche_model::{Fault, Reason, Result};

use crate::contract::MAX_RECORD_BYTES;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Calls the library on a `part` of a file. Some damage makes it panic, which is then not printed.
pub(super) fn guarded<T>(part: &str, call: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                print(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(false);
    let undecodable = || damaged(&format!("{part} cannot be decoded"));
    result.map_err(|_| undecodable())?.map_err(|error| match error {
        ParquetError::External(inner) => {
            inner.downcast().map_or_else(|other| undecodable().with_detail(other.to_string()), |fault| *fault)
        }
        other => undecodable().with_detail(other.to_string()),
    })
}

/// Carries a fault through the library.
pub(super) fn carried(fault: Fault) -> ParquetError {
    ParquetError::External(Box::new(fault))
}

#[cold]
pub(super) fn damaged(cause: &str) -> Fault {
    Fault::malformed(format!("is damaged: {cause}")).with_remedy("Get the file again, and restart")
}

#[cold]
pub(super) fn past_limit(cause: String, remedy: &str) -> Fault {
    Fault::new(Reason::LimitExceeded, cause).with_remedy(remedy)
}

#[cold]
pub(super) fn too_large() -> Fault {
    let cause = format!("the record is larger than the limit of {} MiB", MAX_RECORD_BYTES >> 20);
    past_limit(cause, "Leave its large columns out of `fields`")
}
