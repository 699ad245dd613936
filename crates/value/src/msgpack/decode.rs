//! Msgpack to values.

use std::borrow::Cow;

use rmp::Marker;

use super::{IS_NULL, LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, PREFIX, REFINED_UNKNOWN, UPPER_BOUND};
use crate::codec::{self, Attributes, deeper, member_type, required};
use crate::{Bound, Number, PathError, PathStep, Refinements, Type, Value, json};

/// Reads what [`encode`](super::encode) writes. Unknowns come without a cause.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, PathError> {
    Reader(bytes).value(ty, 0)
}

enum Token<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    /// A string or binary, which providers use alike.
    Text(Cow<'a, str>),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

struct Reader<'a>(&'a [u8]);

fn damaged() -> PathError {
    PathError::new("the msgpack data is cut short or damaged")
}

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Result<&'a [u8], PathError> {
        self.0.split_off(..length).ok_or_else(damaged)
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], PathError> {
        self.take(N)?.try_into().map_err(|_| damaged())
    }

    fn unsigned(&mut self, width: usize) -> Result<u64, PathError> {
        Ok(self.take(width)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn length(&mut self, width: usize) -> Result<usize, PathError> {
        usize::try_from(self.unsigned(width)?).map_err(|_| damaged())
    }

    fn text(&mut self, length: usize) -> Result<Token<'a>, PathError> {
        let bytes = self.take(length)?;
        Ok(Token::Text(
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
        ))
    }

    fn extension(&mut self, length: usize) -> Result<Token<'a>, PathError> {
        Ok(Token::Extension(i8::from_be_bytes(self.bytes()?), self.take(length)?))
    }

    fn token(&mut self) -> Result<Token<'a>, PathError> {
        let float = |value: f64| {
            Number::from_f64(value).ok_or_else(|| PathError::new("NaN is not a number"))
        };
        let [marker] = self.bytes()?;
        Ok(match Marker::from_u8(marker) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixPos(value) => Token::Number(i64::from(value).into()),
            Marker::FixNeg(value) => Token::Number(i64::from(value).into()),
            Marker::U8 => Token::Number(self.unsigned(1)?.into()),
            Marker::U16 => Token::Number(self.unsigned(2)?.into()),
            Marker::U32 => Token::Number(self.unsigned(4)?.into()),
            Marker::U64 => Token::Number(self.unsigned(8)?.into()),
            Marker::I8 => Token::Number(i64::from(i8::from_be_bytes(self.bytes()?)).into()),
            Marker::I16 => Token::Number(i64::from(i16::from_be_bytes(self.bytes()?)).into()),
            Marker::I32 => Token::Number(i32::from_be_bytes(self.bytes()?).into()),
            Marker::I64 => Token::Number(i64::from_be_bytes(self.bytes()?).into()),
            Marker::F32 => Token::Number(float(f32::from_be_bytes(self.bytes()?).into())?),
            Marker::F64 => Token::Number(float(f64::from_be_bytes(self.bytes()?))?),
            Marker::FixStr(length) => self.text(length.into())?,
            Marker::Str8 | Marker::Bin8 => self.length(1).and_then(|length| self.text(length))?,
            Marker::Str16 | Marker::Bin16 => self.length(2).and_then(|length| self.text(length))?,
            Marker::Str32 | Marker::Bin32 => self.length(4).and_then(|length| self.text(length))?,
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.length(2)?),
            Marker::Array32 => Token::Array(self.length(4)?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.length(2)?),
            Marker::Map32 => Token::Map(self.length(4)?),
            Marker::FixExt1 => self.extension(1)?,
            Marker::FixExt2 => self.extension(2)?,
            Marker::FixExt4 => self.extension(4)?,
            Marker::FixExt8 => self.extension(8)?,
            Marker::FixExt16 => self.extension(16)?,
            Marker::Ext8 => self.length(1).and_then(|length| self.extension(length))?,
            Marker::Ext16 => self.length(2).and_then(|length| self.extension(length))?,
            Marker::Ext32 => self.length(4).and_then(|length| self.extension(length))?,
            Marker::Reserved => return Err(damaged()),
        })
    }

    fn string(&mut self) -> Result<Cow<'a, str>, PathError> {
        match self.token()? {
            Token::Text(text) => Ok(text),
            _ => Err(required(&Type::String)),
        }
    }

    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value, PathError> {
        match (self.token()?, ty) {
            (Token::Nil, _) => Ok(Value::null(ty.clone())),
            (Token::Extension(_, [] | [_]), _) => Ok(Value::unknown(ty.clone())),
            (Token::Extension(REFINED_UNKNOWN, body), _) => Reader(body).refined_unknown(ty),
            (Token::Array(2), Type::Dynamic) => {
                let ty = json::decode_type(&self.string()?)?;
                self.value(&ty, deeper(depth)?)
            }
            (Token::Bool(value), Type::Bool) => Ok(value.into()),
            (Token::Number(number), Type::Number) => Ok(number.into()),
            (Token::Text(text), Type::Number) => {
                Number::parse(&text).map(Value::from).map_err(|_| required(ty))
            }
            (Token::Text(text), Type::String) => Ok(Value::string(text)),
            (Token::Array(length), Type::List(_) | Type::Set(_) | Type::Tuple(_)) => {
                let depth = deeper(depth)?;
                let item = |index| {
                    self.value(member_type(ty, index), depth)
                        .map_err(|error| error.within(PathStep::Index(index)))
                };
                codec::sequence(ty, (0..length).map(item).collect::<Result<_, _>>()?)
            }
            (Token::Map(length), Type::Map(element)) => {
                let (depth, mut entries) = (deeper(depth)?, Vec::new());
                for _ in 0..length {
                    let key = self.string()?;
                    let value = self
                        .value(element, depth)
                        .map_err(|error| error.within(PathStep::Key((*key).into())))?;
                    entries.push((key.into(), value));
                }
                codec::map(ty, entries)
            }
            (Token::Map(length), Type::Object(object)) if length == object.len() || length == 0 => {
                let (depth, mut attributes) = (deeper(depth)?, Attributes::new(object));
                for _ in 0..length {
                    attributes.read(&self.string()?, |ty| self.value(ty, depth))?;
                }
                Ok(attributes.finish(ty))
            }
            (Token::Map(length), Type::Object(object)) => Err(PathError::new(format!(
                "an object with {} attributes is required, not {length}",
                object.len()
            ))),
            _ => Err(required(ty)),
        }
    }

    fn refined_unknown(&mut self, ty: &Type) -> Result<Value, PathError> {
        let Token::Map(count) = self.token()? else { return Err(damaged()) };
        let mut refinements = Refinements::default();
        for _ in 0..count {
            let Token::Number(key) = self.token()? else { return Err(damaged()) };
            match (key.to_i64().unwrap_or_default(), self.token()?) {
                (IS_NULL, Token::Bool(true)) => return Ok(Value::null(ty.clone())),
                (IS_NULL, Token::Bool(false)) => refinements.not_null = true,
                (PREFIX, Token::Text(prefix)) => refinements.prefix = prefix.into_owned(),
                (LOWER_BOUND, Token::Array(2)) => refinements.lower = Some(self.bound()?),
                (UPPER_BOUND, Token::Array(2)) => refinements.upper = Some(self.bound()?),
                (MIN_LENGTH, Token::Number(length)) => {
                    refinements.min_length = length.to_usize().ok_or_else(damaged)?
                }
                (MAX_LENGTH, Token::Number(length)) => refinements.max_length = length.to_usize(),
                (IS_NULL..=MAX_LENGTH, _) => return Err(damaged()),
                // Refinements are only hints, so those of a newer protocol can go unread.
                _ => break,
            }
        }
        Ok(Value::unknown(ty.clone()).refine(refinements))
    }

    fn bound(&mut self) -> Result<Bound, PathError> {
        match (self.token()?, self.token()?) {
            (Token::Number(number), Token::Bool(inclusive)) => Ok(Bound { number, inclusive }),
            (Token::Text(text), Token::Bool(inclusive)) => {
                Ok(Bound { number: Number::parse(&text).map_err(|_| damaged())?, inclusive })
            }
            _ => Err(damaged()),
        }
    }
}
