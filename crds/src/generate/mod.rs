//! What is made from the types. Tests keep the files in step, and write them under `make crds`.

mod crd;
#[cfg(test)]
mod editor;
#[cfg(test)]
mod kustomize;
#[cfg(test)]
mod reference;

pub use crd::crd_manifests;

/// Fails unless a file of the checkout has this content.
#[cfg(test)]
fn assert_generated(path: &str, content: &str) {
    let file = format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("TRANCHE_GENERATE").is_some() {
        std::fs::write(&file, content).unwrap();
    }
    assert!(std::fs::read_to_string(&file).is_ok_and(|found| found == content), "{path} is stale: run `make crds`");
}
