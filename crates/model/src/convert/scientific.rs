//! Numbers such as `4.00638E+12`, which is what a spreadsheet saves in place of 4006381333931.

/// The exponent of a number, if it stands for digits that are not written, with the digits after the decimal separator.
fn shortened(text: &str) -> Option<(usize, &str)> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let exponent = exponent.parse().ok().filter(|&exponent| exponent > fraction.len())?;
    let is_number = whole.parse::<i8>().is_ok_and(|digit| digit != 0) && fraction.bytes().all(|it| it.is_ascii_digit());
    is_number.then_some((exponent, fraction))
}

/// Whether text is a whole number that has lost its last digits to an exponent. Programs write round numbers as `1e+06`
/// or `1.0E7`, and those are exact.
pub fn is_truncated_int(text: &str) -> bool {
    shortened(text).is_some_and(|(exponent, fraction)| {
        exponent >= 6 && (text.contains("E+") || fraction.bytes().any(|digit| digit != b'0'))
    })
}

/// Measurements are often written with an exponent, so a decimal counts as truncated only in the form that spreadsheets
/// give to every number of twelve digits or more.
pub(super) fn is_truncated_decimal(text: &str) -> bool {
    text.contains("E+") && shortened(text).is_some_and(|(exponent, _)| exponent >= 11)
}
