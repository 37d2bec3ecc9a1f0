//! The Kubernetes operator of Tranche.
