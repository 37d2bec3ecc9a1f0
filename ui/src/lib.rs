//! The read-only page that shows jobs, served by `tranche ui` and `kubectl tranche ui`.
