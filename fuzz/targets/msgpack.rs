//! No bytes from a provider crash the msgpack reader, and what it reads can be written and read again.

#![no_main]

use terrane_value::{Type, msgpack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = bytes.iter();
    let ty = chosen_type(&mut choices, 4);
    if let Ok(value) = msgpack::decode(choices.as_slice(), &ty) {
        assert!(value.ty().conforms_to(&ty), "{value:?} is no {ty}");
        let written = msgpack::encode(&value, &ty).expect("a value that was read can be written");
        let again = msgpack::decode(&written, &ty).expect("written msgpack reads");
        assert_eq!(again.ty(), value.ty());
    }
});

/// The input's first bytes choose the schema that the rest is read by.
fn chosen_type(choices: &mut std::slice::Iter<u8>, depth: usize) -> Type {
    let choice = choices.next().map_or(0, |byte| byte % if depth == 0 { 4 } else { 9 });
    let mut inner = || chosen_type(choices, depth - 1);
    match choice {
        0 => Type::Dynamic,
        1 => Type::Bool,
        2 => Type::Number,
        3 => Type::String,
        4 => Type::list(inner()),
        5 => Type::set(inner()),
        6 => Type::map(inner()),
        7 => Type::tuple([inner(), inner()]),
        _ => Type::object([("a", inner()), ("b", inner())]),
    }
}
