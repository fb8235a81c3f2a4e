//! Reads the numbers that can mean only one thing.

use super::{Format, Kind};

/// A double holds every whole number of so many digits.
const EXACT_DIGITS: usize = 15;

/// A plain or missing number. What may be a code, such as 007 or 1E5, is left to the caller.
#[inline]
pub fn plain_number(cell: &[u8], format: &Format) -> Option<(f64, Kind)> {
    if let [digit @ b'0'..=b'9'] = cell {
        return Some((f64::from(digit - b'0'), Kind::Whole));
    }
    let parsed: Option<f64> =
        if format.decimal == b'.' { fast_float2::parse(cell).ok() } else { with_decimal_comma(cell) };
    let Some(number) = parsed else {
        let missing = cell.is_empty() || format.missing.iter().any(|word| word == cell);
        return missing.then_some((f64::NAN, Kind::Real));
    };
    let has_fraction = number.abs() < 1e15 && number != number as i64 as f64;
    if has_fraction
        || !number.is_finite()
        || cell[1..].iter().any(|&byte| byte == format.decimal || byte == b'+')
    {
        return Some((number, Kind::Real));
    }
    let digits = cell.strip_prefix(b"-").unwrap_or(cell);
    let plain = digits.len() <= EXACT_DIGITS && cell[0] != b'0' && digits.iter().all(u8::is_ascii_digit);
    plain.then_some((number, Kind::Whole))
}

fn with_decimal_comma(cell: &[u8]) -> Option<f64> {
    let mut buffer = [0; 32];
    let swapped = buffer.get_mut(..cell.len())?;
    for (slot, &byte) in swapped.iter_mut().zip(cell) {
        *slot = match byte {
            b',' => b'.',
            b'.' => b',',
            _ => byte,
        };
    }
    fast_float2::parse(swapped).ok()
}
