//! JSON objects that are read in one pass, borrowing their text and keeping unknown members.

use std::borrow::Cow;

use serde::Deserialize;

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Declares such an object. Every member is optional; the rest go to `extra`. Serde's `flatten`
/// would do this by buffering, which is slow and cannot hold raw values.
macro_rules! members {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $key:literal => $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Default)]
        pub struct $name<'a> {
            $(pub $field: Option<$type>,)*
            pub extra: $crate::json::Extra,
        }

        impl<'de: 'a, 'a> serde::Deserialize<'de> for $name<'a> {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_map(Self::default())
            }
        }

        impl<'de: 'a, 'a> serde::de::Visitor<'de> for $name<'a> {
            type Value = Self;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<M: serde::de::MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
                while let Some(key) = map.next_key::<Text>()? {
                    match &*key {
                        $($key => self.$field = map.next_value()?,)*
                        _ => {
                            let value = map.next_value::<&RawValue>()?;
                            self.extra.0.push((key.0.into_owned(), value.into()));
                        }
                    }
                }
                Ok(self)
            }
        }
    };
}

pub(super) use members;
