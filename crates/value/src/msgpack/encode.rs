//! Values to msgpack.

use rmp::encode::{self as rmp_encode, ByteBuf};

use super::{IS_NULL, LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, PREFIX, REFINED_UNKNOWN, UPPER_BOUND};
use crate::codec::{conforming, deeper, member_type};
use crate::{Kind, Number, PathError, Refinements, Type, Value, json, stable_prefix};

/// Providers refuse long refinements.
const MAX_PREFIX_BYTES: usize = 256;

/// `value` as the type `ty`. Where that is `Dynamic`, the value goes with its type. Marks and causes are left out.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, PathError> {
    let mut writer = Writer::default();
    writer.value(&*conforming(value, ty)?, ty, 0)?;
    Ok(writer.0.into_vec())
}

/// Writing to memory can't fail, so the results of `rmp` are dropped.
#[derive(Default)]
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type, depth: usize) -> Result<(), PathError> {
        if ty.is_dynamic() && !value.ty().is_dynamic() {
            _ = rmp_encode::write_array_len(&mut self.0, 2);
            _ = rmp_encode::write_bin(&mut self.0, json::encode_type(value.ty()).as_bytes());
            return self.value(value, value.ty(), deeper(depth)?);
        }
        match value.kind() {
            Kind::Null => _ = rmp_encode::write_nil(&mut self.0),
            Kind::Unknown => self.unknown(&value.refinements()),
            Kind::Bool(value) => self.bool(value),
            Kind::Number(number) => self.number(number),
            Kind::String(text) => self.string(text),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                _ = rmp_encode::write_array_len(&mut self.0, items.len() as u32);
                for (index, item) in items.iter().enumerate() {
                    self.value(item, member_type(ty, index), deeper(depth)?)?;
                }
            }
            Kind::Map(entries) | Kind::Object(entries) => {
                _ = rmp_encode::write_map_len(&mut self.0, entries.len() as u32);
                for (index, (key, item)) in entries.iter().enumerate() {
                    self.string(key);
                    self.value(item, member_type(ty, index), deeper(depth)?)?;
                }
            }
        }
        Ok(())
    }

    fn bool(&mut self, value: bool) {
        _ = rmp_encode::write_bool(&mut self.0, value);
    }

    fn integer(&mut self, value: i64) {
        _ = rmp_encode::write_sint(&mut self.0, value);
    }

    fn string(&mut self, text: &str) {
        _ = rmp_encode::write_str(&mut self.0, text);
    }

    /// An integer or a float if that is exact, and otherwise the digits.
    fn number(&mut self, number: &Number) {
        if let Some(integer) = number.to_i64() {
            return self.integer(integer);
        }
        let float = number.to_f64();
        if !number.is_integer()
            && Number::from_f64(float).is_some_and(|exact| exact.compare(number).is_eq())
        {
            _ = rmp_encode::write_f64(&mut self.0, float);
        } else {
            self.string(&number.to_string());
        }
    }

    fn unknown(&mut self, refinements: &Refinements) {
        let (mut entries, mut count) = (Writer::default(), 0);
        let mut entry = |key: i64, write: &dyn Fn(&mut Writer)| {
            entries.integer(key);
            write(&mut entries);
            count += 1;
        };
        if refinements.not_null {
            entry(IS_NULL, &|writer| writer.bool(false));
        }
        let prefix = refinements.prefix.as_str();
        if prefix.len() > MAX_PREFIX_BYTES {
            let start =
                prefix.get(..prefix.floor_char_boundary(MAX_PREFIX_BYTES - 1)).unwrap_or_default();
            entry(PREFIX, &|writer| writer.string(&stable_prefix(start)));
        } else if !prefix.is_empty() {
            entry(PREFIX, &|writer| writer.string(prefix));
        }
        for (key, bound) in [(LOWER_BOUND, &refinements.lower), (UPPER_BOUND, &refinements.upper)] {
            let Some(bound) = bound else { continue };
            entry(key, &|writer| {
                _ = rmp_encode::write_array_len(&mut writer.0, 2);
                writer.number(&bound.number);
                writer.bool(bound.inclusive);
            });
        }
        let min_length = Some(refinements.min_length).filter(|length| *length > 0);
        for (key, length) in [(MIN_LENGTH, min_length), (MAX_LENGTH, refinements.max_length)] {
            let Some(length) = length.and_then(|length| i64::try_from(length).ok()) else {
                continue;
            };
            entry(key, &|writer| writer.integer(length));
        }

        // Any extension with a one-byte body is a plain unknown.
        let mut body = ByteBuf::new();
        if count == 0 {
            body.as_mut_vec().push(0);
        } else {
            _ = rmp_encode::write_map_len(&mut body, count);
            body.as_mut_vec().extend_from_slice(entries.0.as_slice());
        }
        let extension = if count == 0 { 0 } else { REFINED_UNKNOWN };
        _ = rmp_encode::write_ext_meta(&mut self.0, body.as_slice().len() as u32, extension);
        self.0.as_mut_vec().extend_from_slice(body.as_slice());
    }
}
