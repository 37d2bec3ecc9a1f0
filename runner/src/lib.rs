//! Restartable batch jobs: the runner library and command line.
