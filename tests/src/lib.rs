//! End-to-end, fault and benchmark suites of Tranche.
