//! The paths in `sensitive_attributes`.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use terrane_value::{Path, PathStep, Type, Value, json};

#[derive(Serialize, Deserialize)]
pub struct Step {
    #[serde(rename = "type")]
    kind: String,
    value: Box<RawValue>,
}

pub fn read(text: &str) -> Option<Vec<Path>> {
    if text == "[]" {
        return Some(Vec::new());
    }
    let paths: Vec<Vec<Step>> = serde_json::from_str(text).ok()?;
    paths.iter().map(|steps| steps.iter().map(read_step).collect()).collect()
}

fn read_step(step: &Step) -> Option<PathStep> {
    let text = step.value.get();
    match step.kind.as_str() {
        "get_attr" => Some(PathStep::Attr(serde_json::from_str::<String>(text).ok()?.into())),
        "index" => {
            let key = json::decode(text, &Type::Dynamic).ok()?;
            let position = key.as_i64().and_then(|index| usize::try_from(index).ok());
            let name = key.as_shared_str().cloned().map(PathStep::Key);
            Some(position.map(PathStep::Index).or(name).unwrap_or(PathStep::Element(key)))
        }
        _ => None,
    }
}

pub fn write(paths: &[Path]) -> Vec<Vec<Step>> {
    // A path that is cut short hides more, never less.
    paths.iter().map(|path| path.iter().map_while(write_step).collect()).collect()
}

fn write_step(step: &PathStep) -> Option<Step> {
    let index = |key: &Value| RawValue::from_string(json::encode(key, &Type::Dynamic).ok()?).ok();
    let (kind, value) = match step {
        PathStep::Attr(name) => ("get_attr", to_raw_value(&**name).ok()?),
        PathStep::Index(position) => {
            ("index", index(&Value::from(i64::try_from(*position).ok()?))?)
        }
        PathStep::Key(name) => ("index", index(&Value::from(&**name))?),
        PathStep::Element(element) => ("index", index(element)?),
    };
    Some(Step { kind: kind.to_owned(), value })
}
