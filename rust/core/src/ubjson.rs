//! Decodes Universal Binary JSON (ubjson.org), in which XGBoost saves its models.
//!
//! XGBoost's own reader runs past the end of a truncated file, and takes the interpreter with it.

use crate::{Error, Result, ensure};

const MOST_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Flag(bool),
    Whole(i64),
    Real(f64),
    Text(&'a str),
    /// A list of one stated type.
    Wholes(Vec<i64>),
    Reals(Vec<f64>),
    List(Vec<Value<'a>>),
    Map(Vec<(&'a str, Value<'a>)>),
}

pub fn decode(content: &[u8]) -> Result<Value<'_>> {
    Reader { rest: content, length: content.len() }.value(0)
}

struct Reader<'a> {
    rest: &'a [u8],
    length: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| Error::Invalid("it is cut short".into()))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.as_chunks().0[0])
    }

    fn skips(&mut self, marker: u8) -> bool {
        self.rest.strip_prefix(&[marker]).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>> {
        ensure!(depth < MOST_DEPTH, "it is nested too deeply");
        Ok(match self.array()? {
            [b'Z'] => Value::Null,
            [marker @ (b'T' | b'F')] => Value::Flag(marker == b'T'),
            [b'd'] => Value::Real(f32::from_be_bytes(self.array()?).into()),
            [b'D'] => Value::Real(f64::from_be_bytes(self.array()?)),
            [b'S'] => Value::Text(self.text()?),
            [b'['] if self.skips(b'$') => self.numbers()?,
            [b'['] => {
                let (count, mut items) = (self.skips(b'#').then(|| self.count()).transpose()?, Vec::new());
                while count.map_or_else(|| !self.skips(b']'), |count| items.len() < count) {
                    items.push(self.value(depth + 1)?);
                }
                Value::List(items)
            }
            [b'{'] => {
                let mut entries = Vec::new();
                while !self.skips(b'}') {
                    entries.push((self.text()?, self.value(depth + 1)?));
                }
                Value::Map(entries)
            }
            [marker] => Value::Whole(self.whole(marker)?),
        })
    }

    fn whole(&mut self, marker: u8) -> Result<i64> {
        Ok(match marker {
            b'i' => i8::from_be_bytes(self.array()?).into(),
            b'U' => u8::from_be_bytes(self.array()?).into(),
            b'I' => i16::from_be_bytes(self.array()?).into(),
            b'l' => i32::from_be_bytes(self.array()?).into(),
            b'L' => i64::from_be_bytes(self.array()?),
            _ => return Err(self.damage()),
        })
    }

    fn count(&mut self) -> Result<usize> {
        let [marker] = self.array()?;
        usize::try_from(self.whole(marker)?).map_err(|_| self.damage())
    }

    fn text(&mut self) -> Result<&'a str> {
        let count = self.count()?;
        str::from_utf8(self.take(count)?).map_err(|_| self.damage())
    }

    fn numbers(&mut self) -> Result<Value<'a>> {
        let [marker, b'#'] = self.array()? else { return Err(self.damage()) };
        let count = self.count()?;
        macro_rules! read {
            ($kind:ty) => {{
                let items = self.take(count.saturating_mul(size_of::<$kind>()))?.as_chunks().0;
                items.iter().map(|&bytes| <$kind>::from_be_bytes(bytes).into()).collect()
            }};
        }
        Ok(match marker {
            b'i' => Value::Wholes(read!(i8)),
            b'U' => Value::Wholes(read!(u8)),
            b'I' => Value::Wholes(read!(i16)),
            b'l' => Value::Wholes(read!(i32)),
            b'L' => Value::Wholes(read!(i64)),
            b'd' => Value::Reals(read!(f32)),
            b'D' => Value::Reals(read!(f64)),
            _ => return Err(self.damage()),
        })
    }

    fn damage(&self) -> Error {
        Error::Invalid(format!("it is damaged near byte {}", self.length - self.rest.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &[u8] =
        b"{i\x01a[$l#U\x02\xff\xff\xff\xfe\0\0\x01\0i\x01b[TSi\x02\xc3\xa9[#i\x01d\x3f\xc0\0\0]}";

    #[test]
    fn lists_may_be_typed_counted_or_closed() {
        let mixed = vec![Value::Flag(true), Value::Text("é"), Value::List(vec![Value::Real(1.5)])];
        let expected = Value::Map(vec![("a", Value::Wholes(vec![-2, 256])), ("b", Value::List(mixed))]);
        assert_eq!(decode(EXAMPLE).unwrap(), expected);
    }

    #[test]
    fn damage_is_an_error() {
        for length in 0..EXAMPLE.len() {
            assert_eq!(decode(&EXAMPLE[..length]), Err(Error::Invalid("it is cut short".into())));
        }
        for content in [&[b'['; 100_000][..], b"[$D#L\x7f\xff\xff\xff\xff\xff\xff\xff", b"Si\xff", b"?"] {
            assert!(decode(content).is_err());
        }
    }
}
