//! Reading a manifest as kubectl does.

use serde_json::Value;
use tranche_model::{Fault, Result};

use crate::{BatchJob, BatchJobSpec, MAX_JOB_NAME, check};

/// The largest manifest. The API server stores little more.
pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

/// Reads the one BatchJob in a YAML or JSON text, which may hold other resources too, and checks what the API server
/// would.
pub fn read_manifest(text: &str) -> Result<BatchJob> {
    if text.len() > MAX_MANIFEST_BYTES {
        return Err(Fault::invalid_spec("the manifest is larger than the limit of 1 MiB"));
    }
    // kubectl reads YAML 1.1, in which `010` is 8 and `no` is false.
    let options = serde_saphyr::options! { legacy_octal_numbers: true, with_snippet: false };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| Fault::invalid_spec(format!("the manifest is not valid YAML: {error}")))?;
    let mut jobs = documents.into_iter().filter(|document| document["kind"] == "BatchJob");
    let (Some(mut document), None) = (jobs.next(), jobs.next()) else {
        return Err(Fault::invalid_spec("the manifest must hold exactly one resource of `kind: BatchJob`"));
    };
    if document["apiVersion"] != "tranche.dev/v1alpha1" {
        return Err(Fault::invalid_spec("apiVersion: must be tranche.dev/v1alpha1"));
    }
    let known = ["apiVersion", "kind", "metadata", "spec", "status"];
    if let Some(key) =
        document.as_object().into_iter().flat_map(|map| map.keys()).find(|key| !known.contains(&key.as_str()))
    {
        return Err(Fault::invalid_spec(format!("{key}: unknown field{}", check::suggest(key, known))));
    }
    let metadata = deserialize("metadata", document["metadata"].take())?;
    let job = BatchJob { metadata, spec: read_spec(document["spec"].take())?, status: None };
    check_name(job.metadata.name.as_deref().unwrap_or_default())?;
    Ok(job)
}

/// Reads a spec, and checks it against today's schema, which a stored one may predate.
pub fn read_spec(spec: Value) -> Result<BatchJobSpec> {
    deserialize("spec", check::shape(spec)?)
}

fn deserialize<T: serde::de::DeserializeOwned>(root: &str, value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = format!("{root}.{}", error.path());
        Fault::invalid_spec(error.inner().to_string()).at(path.trim_end_matches('.'))
    })
}

fn check_name(name: &str) -> Result<()> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    if name.len() <= MAX_JOB_NAME && name.split('.').all(is_label) {
        return Ok(());
    }
    Err(Fault::invalid_spec(format!(
        "metadata.name: must be 1 to {MAX_JOB_NAME} lower-case letters, digits, dots or dashes"
    )))
}
