//! One YAML document to a value: mappings become objects, and sequences tuples.

use std::collections::HashMap;
use std::sync::Arc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput, Tag};
use terrane_value::{Type, Value, convert};

use super::scalar;
use crate::limits;

type Result<T> = std::result::Result<T, String>;

/// The error says where the fault is, and may quote the text.
pub fn read(text: &str) -> Result<Value> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        at: Marker::default(),
        anchors: HashMap::new(),
        aliased: 0,
    };
    reader.document().map_err(|fault| {
        format!("line {}, column {}: {fault}", reader.at.line(), reader.at.col() + 1)
    })
}

/// A value with the size and depth it would have if its aliases were written out. Aliases are pointer copies here,
/// but whatever walks the value later pays for each.
#[derive(Clone)]
struct Node {
    value: Value,
    size: usize,
    depth: usize,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    at: Marker,
    anchors: HashMap<usize, Node>,
    aliased: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.at = span.start;
                Ok(event)
            }
            Some(Err(error)) => {
                self.at = *error.marker();
                Err(error.info().to_owned())
            }
            None => Ok(Event::StreamEnd),
        }
    }

    fn document(&mut self) -> Result<Value> {
        let (Event::StreamStart, Event::DocumentStart(_)) = (self.next()?, self.next()?) else {
            return Err("the text holds no document".to_owned());
        };
        let first = self.next()?;
        let node = self.node(first, 0)?;
        match (self.next()?, self.next()?) {
            (Event::DocumentEnd, Event::StreamEnd) => Ok(node.value),
            _ => Err("a second document starts; split the text at \"\\n---\\n\" and decode each"
                .to_owned()),
        }
    }

    fn node(&mut self, event: Event<'a>, level: usize) -> Result<Node> {
        let too_deep =
            || format!("the nesting is above the limit of {} levels", limits::YAML_DEPTH);
        if level > limits::YAML_DEPTH {
            return Err(too_deep());
        }
        let (anchor, node) = match event {
            Event::Scalar(text, style, anchor, tag) => (
                anchor,
                Node { value: scalar_value(&text, style, tag.as_deref())?, size: 1, depth: 0 },
            ),
            Event::SequenceStart(anchor, tag) => {
                check_tag(tag.as_deref(), "seq")?;
                (anchor, self.sequence(level)?)
            }
            Event::MappingStart(anchor, tag) => {
                check_tag(tag.as_deref(), "map")?;
                (anchor, self.mapping(level)?)
            }
            Event::Alias(anchor) => (0, self.alias(anchor)?),
            _ => return Err("a value is missing".to_owned()),
        };
        if level + node.depth > limits::YAML_DEPTH {
            return Err(too_deep());
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize) -> Result<Node> {
        let node = self
            .anchors
            .get(&anchor)
            .ok_or("an alias must follow the whole value that it names")?;
        self.aliased += node.size;
        if self.aliased > limits::YAML_ALIASED_VALUES {
            return Err(format!(
                "aliases expand to more than the limit of {} values",
                limits::YAML_ALIASED_VALUES
            ));
        }
        Ok(node.clone())
    }

    fn sequence(&mut self, level: usize) -> Result<Node> {
        let (mut items, mut size, mut depth) = (Vec::new(), 1, 0);
        loop {
            let item = match self.next()? {
                Event::SequenceEnd => return Ok(Node { value: Value::tuple(items), size, depth }),
                event => self.node(event, level + 1)?,
            };
            (size, depth) = (size + item.size, depth.max(item.depth + 1));
            items.push(item.value);
        }
    }

    fn mapping(&mut self, level: usize) -> Result<Node> {
        let (mut entries, mut size, mut depth) = (Vec::new(), 1, 0);
        loop {
            let key = match self.next()? {
                Event::MappingEnd => {
                    return Ok(Node { value: Value::object(entries), size, depth });
                }
                Event::Scalar(text, _, _, None) if text == "<<" => None,
                Event::Scalar(text, style, _, tag) => {
                    Some(key_text(&scalar_value(&text, style, tag.as_deref())?)?)
                }
                _ => return Err("a key must be a plain or quoted scalar".to_owned()),
            };
            let event = self.next()?;
            let item = self.node(event, level + 1)?;
            (size, depth) = (size + item.size, depth.max(item.depth + 1));
            match key {
                Some(key) => entries.push((key, item.value)),
                // As in the references, merged entries replace those written before them.
                None => {
                    let merged = item
                        .value
                        .entries()
                        .ok_or("<< takes one mapping; repeat it to merge several")?;
                    entries.extend(merged.iter().map(|(key, value)| (key.clone(), value.clone())));
                }
            }
        }
    }
}

fn key_text(key: &Value) -> Result<Arc<str>> {
    let text = convert(key, &Type::String).ok().and_then(|key| key.as_shared_str().cloned());
    text.ok_or_else(|| "a key must not be null; quote it".to_owned())
}

fn scalar_value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
    let tag = tag.map(short_name).transpose()?;
    match style {
        ScalarStyle::Literal | ScalarStyle::Folded if tag.is_none() => {
            convert(&scalar::resolve(text, None, false)?, &Type::String)
                .map_err(|error| error.to_string())
        }
        _ => scalar::resolve(
            text,
            tag.as_deref(),
            matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted),
        ),
    }
}

fn short_name(tag: &Tag) -> Result<String> {
    let full = [&*tag.handle, &tag.suffix].concat();
    full.strip_prefix("tag:yaml.org,2002:")
        .map(str::to_owned)
        .ok_or_else(|| format!("the tag {full} is not supported"))
}

fn check_tag(tag: Option<&Tag>, allowed: &str) -> Result<()> {
    match tag.map(short_name).transpose()? {
        Some(name) if name != allowed => {
            Err(format!("the tag !!{name} doesn't suit a !!{allowed}"))
        }
        _ => Ok(()),
    }
}
