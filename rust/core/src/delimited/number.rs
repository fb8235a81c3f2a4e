//! Reads the numbers that can mean only one thing.

use super::{Format, Kind};

/// A double holds every whole number of so many digits.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

/// A plain or missing number. What may be a code, such as 007 or 1E5, is left to the caller.
#[inline]
pub fn plain_number(cell: &[u8], format: &Format) -> Option<(f64, Kind)> {
    if let [digit @ b'0'..=b'9'] = cell {
        return Some((f64::from(digit - b'0'), Kind::Whole));
    }
    if let Some(short) = short_number(cell, format.decimal) {
        return Some(short);
    }
    let parsed: Option<f64> =
        if format.decimal == b'.' { fast_float2::parse(cell).ok() } else { with_decimal_comma(cell) };
    let Some(number) = parsed else {
        let missing = cell.is_empty() || format.missing.iter().any(|word| word == cell);
        return missing.then_some((f64::NAN, Kind::Real));
    };
    let is_real = cell.contains(&format.decimal) || cell[1..].iter().any(|byte| b"+-".contains(byte));
    (is_real || cell[cell.len() - 1].is_ascii_alphabetic()).then_some((number, Kind::Real))
}

/// Digits and perhaps a mark: so few that one exact division rounds correctly.
#[inline]
fn short_number(cell: &[u8], decimal: u8) -> Option<(f64, Kind)> {
    let negative = *cell.first()? == b'-';
    let unsigned = &cell[usize::from(negative)..];
    if unsigned.len() > EXACT_DIGITS || !unsigned.first()?.is_ascii_digit() {
        return None;
    }
    let (mut whole, mut places) = (0, None);
    for (position, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => whole = whole * 10 + i64::from(byte - b'0'),
            _ if byte == decimal && places.is_none() => places = Some(unsigned.len() - position - 1),
            _ => return None,
        }
    }
    let signed = f64::from_bits((whole as f64).to_bits() | u64::from(negative) << 63);
    match places {
        Some(places) => Some((signed / POWERS_OF_TEN[places], Kind::Real)),
        None => (cell[0] != b'0').then_some((signed, Kind::Whole)),
    }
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
