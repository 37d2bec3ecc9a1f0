//! Tranche's execution records in PostgreSQL.
