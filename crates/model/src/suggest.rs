//! Help with misspelt names.

/// Ends a message about an unknown name with the closest known one, or else with all of them.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_LISTED: usize = 30;
    let known: Vec<_> = known.into_iter().collect();
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(closest) if likeness(closest) > 0.8 => format!("; did you mean `{closest}`?"),
        Some(_) if known.len() <= MAX_LISTED => format!("; expected one of {}", known.join(", ")),
        _ => String::new(),
    }
}
