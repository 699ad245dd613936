//! `encode_expr`, `encode_tfvars` and `decode_tfvars`.

use std::collections::BTreeMap;
use std::sync::Arc;

use terrane_syntax::{SourceFile, is_identifier, quote};
use terrane_value::{Entries, Kind, Type, Value};

use crate::{FunctionError, FunctionSignature, Parameter};

struct Function {
    name: &'static str,
    summary: &'static str,
    takes: Type,
    returns: Type,
    run: fn(&Value) -> Result<Value, String>,
}

static FUNCTIONS: &[Function] = &[
    Function {
        name: "encode_expr",
        summary: "Writes a value as an expression that produces it.",
        takes: Type::Dynamic,
        returns: Type::String,
        run: encode_expr,
    },
    Function {
        name: "encode_tfvars",
        summary: "Writes an object as the text of a .tfvars file.",
        takes: Type::Dynamic,
        returns: Type::String,
        run: encode_tfvars,
    },
];

pub fn signatures() -> BTreeMap<String, Arc<FunctionSignature>> {
    let signature = |function: &Function| FunctionSignature {
        parameters: vec![Parameter {
            name: "input".into(),
            ty: function.takes.clone(),
            allow_null: false,
            allow_unknown: false,
            description: String::new(),
        }],
        variadic: None,
        returns: function.returns.clone(),
        summary: function.summary.into(),
        description: String::new(),
        deprecation: None,
    };
    FUNCTIONS.iter().map(|function| (function.name.into(), signature(function).into())).collect()
}

pub fn call(name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
    let found = FUNCTIONS.iter().find(|function| function.name == name);
    let (Some(function), [argument]) = (found, arguments) else {
        return Err(FunctionError::new(format!("no function {name} takes these arguments")));
    };
    match argument.cause() {
        Some(cause) => Ok(Value::unknown_because(function.returns.clone(), cause)),
        None => (function.run)(&super::unmarked(argument))
            .map_err(|message| FunctionError { message, argument: Some(0) }),
    }
}

fn encode_expr(value: &Value) -> Result<Value, String> {
    // The formatter takes whole files.
    const ASSIGNMENT: &str = "value = ";
    let mut text = ASSIGNMENT.to_owned();
    write_value(value, &mut text);
    let formatted = format(text)?;
    Ok(formatted.strip_prefix(ASSIGNMENT).unwrap_or(&formatted).trim_end().into())
}

fn encode_tfvars(value: &Value) -> Result<Value, String> {
    let variables = value.entries().ok_or("an object is required")?;
    if !variables.keys().iter().all(|name| is_identifier(name)) {
        return Err("every key must be a valid variable name".into());
    }
    let mut text = String::new();
    write_entries(variables, &mut text);
    format(text).map(Value::from)
}

fn format(text: String) -> Result<String, String> {
    terrane_syntax::format(&SourceFile::new("value", text))
        .map_err(|_| "the value cannot be written as an expression".into())
}

fn write_value(value: &Value, text: &mut String) {
    match value.kind() {
        Kind::String(string) => *text += &quote(string),
        Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
            *text += "[";
            for (position, item) in items.iter().enumerate() {
                *text += if position == 0 { "" } else { ", " };
                write_value(item, text);
            }
            *text += "]";
        }
        Kind::Map(entries) | Kind::Object(entries) => {
            *text += if entries.is_empty() { "{" } else { "{\n" };
            write_entries(entries, text);
            *text += "}";
        }
        Kind::Null | Kind::Unknown | Kind::Bool(_) | Kind::Number(_) => *text += &value.to_string(),
    }
}

fn write_entries(entries: Entries<'_>, text: &mut String) {
    for (key, value) in entries.iter() {
        // Straight after a brace, a bare `for` would start a for expression.
        let is_bare = is_identifier(key) && !(&**key == "for" && text.ends_with("{\n"));
        *text += &if is_bare { key.to_string() } else { quote(key) };
        *text += " = ";
        write_value(value, text);
        *text += "\n";
    }
}
