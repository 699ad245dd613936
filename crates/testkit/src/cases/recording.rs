//! `NAME.case.json`: the rows that the reference gave, with a digest of the text it ran.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

fn recording_of(source: &Path) -> PathBuf {
    source.with_added_extension("json")
}

fn digest(source: &Path) -> String {
    let hash = Sha256::digest(fs::read(source).expect("reading a case"));
    hash.iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

pub fn load(source: &Path) -> Result<Vec<Value>, String> {
    let rows = || {
        let recording: Value =
            serde_json::from_slice(&fs::read(recording_of(source)).ok()?).ok()?;
        recording["rows"].as_array().filter(|_| recording["source"] == digest(source)).cloned()
    };
    rows().ok_or_else(|| {
        format!("no recording of this text; run: cargo xtask record {}", source.display())
    })
}

/// One row a line, so that a changed step is one changed line.
pub fn save(source: &Path, rows: &[Value]) {
    let rows = rows.iter().map(spaced_text).collect::<Vec<_>>().join(",\n");
    let text = format!("{{\"source\": \"{}\", \"rows\": [\n{rows}\n]}}\n", digest(source));
    fs::write(recording_of(source), text).expect("writing a recording");
}

/// JSON on one line, with a space after each comma and colon.
fn spaced_text(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spaced_text).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), spaced_text(value))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// The same in ASCII: the form in which recordings spell instance keys and sort paths.
pub fn ascii_text(value: &Value) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    spaced_text(value).encode_utf16().map(escape).collect()
}
