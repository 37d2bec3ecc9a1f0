//! The page's files.

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "icon.svg",
    "charts.css",
    "frame.css",
    "grid.css",
    "instance.css",
    "job.css",
    "theme.css",
    "api.js",
    "app.js",
    "attention.js",
    "dom.js",
    "durations.js",
    "format.js",
    "graph.js",
    "grid.js",
    "history.js",
    "inbox.js",
    "instance.js",
    "job.js",
    "jobs.js",
    "kept.js",
    "layout.js",
    "names.js",
    "notice.js",
    "parts.js",
    "route.js",
    "skips.js",
    "steps.js",
    "throughput.js",
    "timeline.js",
    "waits.js",
];

/// A file's media type and text.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let media_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some((media_type, text))
}
