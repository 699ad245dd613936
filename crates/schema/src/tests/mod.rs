//! Values are written as JSON in which `'` stands for `"`, `'?'` is unknown, and a string that
//! starts with `!` is marked sensitive.

mod checks;
mod proposals;
mod shapes;

use terrane_value::{Marks, Type, Value, json};

use crate::{Attribute, Block, NestedBlock, Nesting};

fn text() -> Attribute {
    Attribute::optional(Type::String)
}

fn item() -> Block {
    Block::new()
        .with_attribute("key", text())
        .with_attribute("mode", text().and_computed())
        .with_attribute("id", Attribute::computed(Type::String))
}

/// `item`'s attributes at the top, and inside each kind of block and nested type.
fn schema() -> Block {
    let guarded = item()
        .with_attribute("secret", text().and_sensitive())
        .with_attribute("password", text().and_write_only());
    let mut block = guarded
        .clone()
        .with_attribute("tags", Attribute::optional(Type::map(Type::String)))
        .with_attribute("names", Attribute::optional(Type::set(Type::String)))
        .with_attribute("any", Attribute::optional(Type::Dynamic))
        .with_attribute("auto", Attribute::nested(Nesting::Single, item()).and_computed())
        .with_block("group", NestedBlock::new(Nesting::Group, item()));
    let modes = [
        ("one", Nesting::Single),
        ("list", Nesting::List),
        ("set", Nesting::Set),
        ("map", Nesting::Map),
    ];
    for (name, nesting) in modes {
        block = block
            .with_block(name, NestedBlock::new(nesting, guarded.clone()))
            .with_attribute(format!("{name}_attr"), Attribute::nested(nesting, guarded.clone()));
    }
    let loose = item().with_attribute("any", Attribute::optional(Type::Dynamic));
    block.with_block("tuple", NestedBlock::new(Nesting::List, loose))
}

fn untyped(source: &str) -> Value {
    json::decode_implied(&source.replace('\'', "\"")).unwrap().transform(|_, part| {
        match part.as_str() {
            Some("?") => Value::dynamic(),
            Some(text) if text.starts_with('!') => part.with_marks(Marks::SENSITIVE),
            _ => part,
        }
    })
}

fn value(source: &str) -> Value {
    schema().coerce(&untyped(source)).unwrap()
}

/// A value that has only the member `name`.
fn with(name: &str, source: &str) -> Value {
    value(&format!("{{'{name}': {source}}}"))
}
