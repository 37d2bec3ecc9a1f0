//! What Tranche sets in each of its transactions, so that no default of a server, database or role changes a result.
//!
//! The settings end with the transaction, so a pooler never hands them on. `DateStyle` and `client_encoding` are not
//! here because sqlx sets them as it connects, and poolers keep track of both.

/// Statements that fix how values and SQL are read and printed, and let a transaction wait for its input.
pub const STANDARD_SETTINGS: &str = "set local client_min_messages = error; set local array_nulls = on; \
    set local bytea_output = hex; set local extra_float_digits = 1; set local intervalstyle = postgres; \
    set local xmloption = content; set local xmlbinary = base64; set local standard_conforming_strings = on; \
    set local backslash_quote = safe_encoding; set local quote_all_identifiers = off; \
    set local transform_null_equals = off; set local gin_fuzzy_search_limit = 0; \
    set local idle_in_transaction_session_timeout = 0";

/// An SQL expression that makes the transaction's commit wait for the disk. A stronger setting stays as it is.
pub const DURABLE_COMMIT: &str =
    "set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'local'), true)";
