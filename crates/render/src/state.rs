//! The objects and outputs of a state as text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use terrane_plan::{ObjectView, Schemas, StateView};
use terrane_state::Output;
use terrane_value::{Marks, Value};

use crate::Style;
use crate::change::block_header;
use crate::diff::Comparison;

/// Every object, module by module, and then the outputs.
pub fn state(state: &StateView, schemas: &dyn Schemas, style: &Style) -> String {
    if state.objects.is_empty() && state.outputs.is_empty() {
        return "The state file is empty. No resources are represented.\n".to_owned();
    }
    let mut modules: Vec<_> =
        state.objects.chunk_by(|a, b| a.address.module == b.address.module).collect();
    // In the order of their names, each module comes just before those that it calls.
    modules.sort_by_cached_key(|objects| {
        objects.first().map(|first| first.address.module.to_string())
    });
    let module = |objects: &[ObjectView]| {
        objects
            .iter()
            .map(|object| state_object(object, schemas, style))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let mut out = modules.into_iter().map(module).collect::<Vec<_>>().join("\n\n");
    if !state.outputs.is_empty() {
        out.push_str("\n\nOutputs:\n\n");
    }
    for (name, output) in &state.outputs {
        _ = write!(out, "{name} = ");
        let value = marked(&output.value, output.sensitive);
        Comparison::listing(&value).write_value(value.ty(), style, &mut out);
        out.push('\n');
    }
    out
}

/// One object, as a block under a comment with its address.
pub fn state_object(object: &ObjectView, schemas: &dyn Schemas, style: &Style) -> String {
    let resource = &object.address.resource;
    let status = match &object.deposed {
        Some(key) => format!(" (deposed object {key})"),
        None if object.tainted => " (tainted)".to_owned(),
        None => String::new(),
    };
    let mut out = format!("# {}:{status}\n{} ", object.address, block_header(resource));
    let schema = schemas.resource(&object.provider.source, resource.mode, &resource.type_name);
    let schema = schema.as_ref().map(|(block, _)| &**block);
    Comparison::listing(&object.value).write_object(schema, style, &mut out);
    out + "\n"
}

/// A `name = value` entry for each output, in the console's notation.
pub fn outputs(outputs: &BTreeMap<String, Arc<Output>>, style: &Style) -> String {
    let entry = |(name, output): (&String, &Arc<Output>)| {
        if output.sensitive && !style.show_sensitive {
            return format!("{name} = <sensitive>\n");
        }
        format!("{name} = {}\n", terrane_eval::format_value(&output.value))
    };
    outputs.iter().map(entry).collect()
}

pub(crate) fn marked(value: &Value, sensitive: bool) -> Value {
    value.clone().with_marks(if sensitive { Marks::SENSITIVE } else { Marks::NONE })
}
