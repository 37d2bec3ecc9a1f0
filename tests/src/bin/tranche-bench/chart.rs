//! Draws the contest of loads as an SVG bar chart.

const WIDTH: f64 = 760.0;
const LABELS: f64 = 250.0;
const ROW: f64 = 24.0;
/// A bar that is longer than this many times the first is cut off.
const LONGEST: f64 = 1.25;

/// `ratios` are each contender's time ÷ the first one's. Those whose name `is_peer` accepts are grey.
pub fn draw(title: &str, ratios: &[(String, f64)], is_peer: impl Fn(&str) -> bool) -> String {
    let (height, scale) = (ROW * (ratios.len() + 2) as f64, (WIDTH - LABELS - 90.0) / LONGEST);
    let bar = |(row, (name, ratio)): (usize, &(String, f64))| {
        let (y, length) = (ROW * (row as f64 + 1.5), ratio.min(LONGEST) * scale);
        let (colour, note) =
            (if is_peer(name) { "#9aa3ad" } else { "#1f6feb" }, if *ratio > LONGEST { " (cut)" } else { "" });
        format!(
            r#"<g transform="translate({LABELS} {y})"><text x="-8" y="13" text-anchor="end">{name}</text><rect width="{length:.0}" height="17" fill="{colour}"/><text x="{:.0}" y="13">{ratio:.2}{note}</text></g>"#,
            length + 6.0
        )
    };
    let bars: Vec<_> = ratios.iter().enumerate().map(bar).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/><text x="12" y="22" font-weight="bold">{title}</text>
{}
</svg>
"#,
        bars.join("\n")
    )
}
