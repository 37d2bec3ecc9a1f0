//! Values as bytes, which keep their types and every digit. Temporary files hold them across a restart, so a tag never
//! changes its meaning.

use jiff::{
    SignedDuration,
    civil::{Date, Time},
};

use crate::{Decimal, Heap, Instant, Schema, Value};

/// Appends what `fill` appends, after its length.
#[inline]
pub fn pack_with<T>(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let start = out.len() + size_of::<u32>();
    out.resize(start, 0);
    let result = fill(out);
    let length = (out.len() - start) as u32;
    out[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
    result
}

/// Appends bytes after their length.
#[inline]
pub fn pack_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    pack_with(out, |out| out.extend_from_slice(bytes));
}

/// Takes what [`pack_with`] or [`pack_bytes`] has appended off the start of `from`.
#[inline]
pub fn unpack_bytes<'a>(from: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(unpack_array(from)?);
    from.split_off(..length as usize)
}

/// Takes a fixed number of bytes off the start of `from`.
#[inline]
pub fn unpack_array<const LENGTH: usize>(from: &mut &[u8]) -> Option<[u8; LENGTH]> {
    from.split_off(..LENGTH)?.try_into().ok()
}

fn unpack_text<'a>(from: &mut &'a [u8]) -> Option<&'a str> {
    str::from_utf8(unpack_bytes(from)?).ok()
}

impl Heap {
    /// Appends a value of this heap. Its first byte is an ASCII letter.
    pub fn pack(&self, value: Value, out: &mut Vec<u8>) {
        let mut put = |tag: u8, bytes: &[u8]| {
            out.push(tag);
            out.extend_from_slice(bytes);
        };
        match value {
            Value::Null => put(b'n', &[]),
            Value::Bool(holds) => put(b'b', &[holds.into()]),
            Value::Int(number) => put(b'i', &number.to_le_bytes()),
            Value::Float(number) => put(b'f', &number.to_le_bytes()),
            Value::Decimal(number) => {
                put(b'd', &number.units().to_le_bytes());
                out.push(number.scale());
            }
            Value::Date(day) => {
                put(b'D', &day.year().to_le_bytes());
                out.extend([day.month() as u8, day.day() as u8]);
            }
            Value::DateTime(local) => {
                put(b'L', &local.time().duration_since(Time::midnight()).as_nanos().to_le_bytes());
                self.pack(Value::Date(local.date()), out);
            }
            Value::Timestamp(instant) => put(b'T', &instant.unix().as_nanos().to_le_bytes()),
            Value::Duration(length) => put(b'P', &length.as_nanos().to_le_bytes()),
            Value::Text(span) => {
                out.push(if self.decimal_commas.contains(span) { b'c' } else { b't' });
                pack_bytes(self.text(span).as_bytes(), out);
            }
            Value::Json(span) => {
                out.push(b'j');
                pack_bytes(self.text(span).as_bytes(), out);
            }
            Value::Bytes(span) => {
                out.push(b'x');
                pack_with(out, |out| out.extend(self.bytes(span)));
            }
            Value::List(span) => {
                out.push(b'l');
                pack_with(out, |out| self.list(span).iter().for_each(|&element| self.pack(element, out)));
            }
            Value::Row(row) => {
                out.push(b'r');
                self.schema(row).pack(out);
                self.values(row).iter().for_each(|&field| self.pack(field, out));
            }
        }
    }

    /// Takes a value off the start of `from`. `None` if that is not what [`Self::pack`] makes.
    pub fn unpack(&mut self, from: &mut &[u8]) -> Option<Value> {
        let duration = |from: &mut &[u8]| SignedDuration::try_from_nanos_i128(i128::from_le_bytes(unpack_array(from)?));
        let byte = |from: &mut &[u8]| from.split_off_first().copied();
        Some(match byte(from)? {
            b'n' => Value::Null,
            b'b' => Value::Bool(byte(from)? != 0),
            b'i' => Value::Int(i64::from_le_bytes(unpack_array(from)?)),
            b'f' => Value::Float(f64::from_le_bytes(unpack_array(from)?)),
            b'd' => Value::Decimal(Decimal::new(i128::from_le_bytes(unpack_array(from)?), byte(from)?)),
            b'D' => {
                let year = i16::from_le_bytes(unpack_array(from)?);
                Value::Date(Date::new(year, byte(from)? as i8, byte(from)? as i8).ok()?)
            }
            b'L' => {
                let time = Time::midnight().checked_add(duration(from)?).ok()?;
                let Value::Date(day) = self.unpack(from)? else { return None };
                Value::DateTime(day.to_datetime(time))
            }
            b'T' => Value::Timestamp(Instant::from_unix(duration(from)?)?),
            b'P' => Value::Duration(duration(from)?),
            b't' => self.with_decimal_points(|heap| Some(heap.new_text(unpack_text(from)?)))?,
            b'c' => {
                self.expect_decimal_commas();
                self.new_text(unpack_text(from)?)
            }
            b'j' => Value::Json(self.store(unpack_text(from)?)),
            b'x' => self.new_bytes(unpack_bytes(from)?),
            b'l' => {
                let (mut packed, mut elements) = (unpack_bytes(from)?, Vec::new());
                while !packed.is_empty() {
                    elements.push(self.unpack(&mut packed)?);
                }
                self.new_list(&elements)
            }
            b'r' => {
                let schema = Schema::unpack(from)?;
                let row = self.new_row(&schema);
                for slot in 0..schema.fields().len() {
                    let value = self.unpack(from)?;
                    self.set(row, slot, value);
                }
                Value::Row(row)
            }
            _ => return None,
        })
    }
}

impl Schema {
    /// Appends the names, and what tells how expressions and messages treat them.
    pub fn pack(&self, out: &mut Vec<u8>) {
        out.push(if self.is_unconfirmed() {
            b'u'
        } else if self.varies() {
            b'v'
        } else {
            b'f'
        });
        pack_bytes(self.record().unwrap_or_default().as_bytes(), out);
        pack_with(out, |out| self.fields().iter().for_each(|name| pack_bytes(name.as_bytes(), out)));
    }

    /// Takes what [`Self::pack`] has appended off the start of `from`.
    pub fn unpack(from: &mut &[u8]) -> Option<std::sync::Arc<Self>> {
        let ([kind], record) = (unpack_array(from)?, Some(unpack_text(from)?).filter(|name| !name.is_empty()));
        let mut names = unpack_bytes(from)?;
        let names = std::iter::from_fn(|| unpack_text(&mut names));
        Some(match kind {
            b'u' => Self::unconfirmed(names),
            b'v' => Self::varying(record, names),
            _ => Self::new(record, names),
        })
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;
    use crate::{Bindings, Expr, Parameters, Scope, refuse_ambiguous_point, write_json};

    #[test]
    fn every_kind_of_value_comes_back_as_it_was() {
        let source = "[null, true, -7, -10.500, double('0.1'), 'é', b'\\xff', date('0001-01-01'), duration('-90s'),
            timestamp('9999-12-31 23:59:59.999999999'), timestamp('2027-03-04T05:06:07.1Z'), {'a': [1, {'b': null}]}]";
        let (mut heap, mut other, mut bytes) = (Heap::default(), Heap::default(), Vec::new());
        let scope = Scope::new(Parameters::default(), TimeZone::UTC);
        let value = Expr::compile(source, &scope).unwrap().eval(&mut heap, &Bindings::default()).unwrap();
        heap.pack(value, &mut bytes);
        let copy = other.unpack(&mut &bytes[..]).unwrap();
        let (mut before, mut after, mut again) = (String::new(), String::new(), Vec::new());
        write_json(value, &heap, &mut before);
        write_json(copy, &other, &mut after);
        other.pack(copy, &mut again);
        assert_eq!((after, &again), (before, &bytes));
        assert!((0..bytes.len()).all(|length| other.unpack(&mut &bytes[..length]).is_none()));
    }

    #[test]
    fn text_that_may_have_decimal_commas_stays_ambiguous() {
        let (mut heap, mut other, mut bytes) = (Heap::default(), Heap::default(), Vec::new());
        heap.expect_decimal_commas();
        let value = heap.new_text("1.234");
        heap.pack(value, &mut bytes);
        let Some(Value::Text(copy)) = other.unpack(&mut &bytes[..]) else { panic!("it is text") };
        assert!(refuse_ambiguous_point(copy, &other).is_err());
    }
}
