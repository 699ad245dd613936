//! Checking a written path such as `.rule[0].port` against a schema, before any value exists.

use terrane_value::{PathStep, Type};

use crate::{Block, Member, Nesting};

/// What is wrong with one step of a reference, worded for a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReferenceProblem {
    /// The position of the step at fault.
    pub step: usize,
    pub kind: ReferenceProblemKind,
    pub summary: &'static str,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReferenceProblemKind {
    /// Only a warning.
    Deprecated,
    /// There is no `name` here. One of `known` may have been meant.
    UnknownName { name: String, known: Vec<String> },
    /// The step is of the wrong kind for what it is applied to.
    WrongStep,
}

impl ReferenceProblem {
    pub fn is_error(&self) -> bool {
        self.kind != ReferenceProblemKind::Deprecated
    }

    fn wrong_step(step: usize, summary: &'static str, detail: impl Into<String>) -> Self {
        Self { step, kind: ReferenceProblemKind::WrongStep, summary, detail: detail.into() }
    }

    fn unknown_name<'a>(step: usize, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let known = known.map(str::to_owned).collect();
        Self {
            step,
            kind: ReferenceProblemKind::UnknownName { name: name.to_owned(), known },
            summary: "Unsupported attribute",
            detail: format!("This object has no attribute or nested block named {name:?}."),
        }
    }

    fn set_index(step: usize) -> Self {
        let detail = "This is a set, whose elements have no index or key. Pick the ones you need \
                      with a `for` expression, or use `one` if there is only one.";
        Self::wrong_step(step, "Cannot index a set value", detail)
    }
}

impl Block {
    /// The problems that `steps` has whatever the values turn out to be. Give `.name` as `Attr`,
    /// `["name"]` as `Key` and `[0]` as `Index`.
    pub fn check_reference(&self, steps: &[PathStep]) -> Vec<ReferenceProblem> {
        let mut problems = Vec::new();
        if let Err(error) = self.follow(steps, 0, &mut problems) {
            problems.push(error);
        }
        problems
    }

    fn follow(
        &self,
        steps: &[PathStep],
        at: usize,
        warnings: &mut Vec<ReferenceProblem>,
    ) -> Result<(), ReferenceProblem> {
        let name = match steps.get(at) {
            None => return Ok(()),
            Some(PathStep::Attr(name)) => name,
            Some(_) => {
                let detail = "This is one object, so it takes no index. Name an attribute after \
                              a dot, as in `.id`.";
                return Err(ReferenceProblem::wrong_step(at, "Invalid index operation", detail));
            }
        };
        let nested = match self.member(name) {
            Some(Member::Block(nested)) => nested,
            Some(Member::Attribute(attribute)) => {
                if attribute.docs.deprecated {
                    let advice = &attribute.docs.deprecation_message;
                    let detail = format!("The provider has deprecated {name:?}. {advice}");
                    warnings.push(ReferenceProblem {
                        step: at,
                        kind: ReferenceProblemKind::Deprecated,
                        summary: "Deprecated attribute",
                        detail: detail.trim_end().to_owned(),
                    });
                }
                return follow_type(&attribute.ty, steps, at + 1);
            }
            None => {
                return Err(ReferenceProblem::unknown_name(at, name, self.members().map(|m| m.0)));
            }
        };
        match (nested.nesting, steps.get(at + 1)) {
            (_, None) => Ok(()),
            (Nesting::Single | Nesting::Group, _) => nested.block.follow(steps, at + 1, warnings),
            (Nesting::Set, _) => Err(ReferenceProblem::set_index(at + 1)),
            (Nesting::List, Some(PathStep::Attr(_))) => {
                let detail = format!("{name:?} is a list of blocks. Pick one first: `.{name}[0]`.");
                Err(ReferenceProblem::wrong_step(at + 1, "Invalid operation", detail))
            }
            (Nesting::List | Nesting::Map, _) => nested.block.follow(steps, at + 2, warnings),
        }
    }
}

fn follow_type(ty: &Type, steps: &[PathStep], at: usize) -> Result<(), ReferenceProblem> {
    let Some(step) = steps.get(at) else { return Ok(()) };
    // An index is converted to the type of key that the container takes.
    let name = match step {
        PathStep::Index(index) => index.to_string(),
        _ => step.name().unwrap_or_default().to_owned(),
    };
    let is_index = !matches!(step, PathStep::Attr(_));
    let child = match ty {
        Type::Dynamic => return Ok(()),
        Type::Set(_) => return Err(ReferenceProblem::set_index(at)),
        Type::Object(object) => match object.get(&name) {
            None => {
                let known = object.names().iter().map(|name| &**name);
                return Err(ReferenceProblem::unknown_name(at, &name, known));
            }
            found => found,
        },
        Type::Map(element) => Some(&**element),
        Type::List(element) if is_index && name.parse::<f64>().is_ok() => Some(&**element),
        Type::Tuple(elements) if is_index => name.parse().ok().and_then(|i: usize| elements.get(i)),
        _ => None,
    };
    let Some(child) = child else {
        let summary = if is_index { "Invalid index" } else { "Unsupported attribute" };
        let detail = format!("A value of type {} has no part {step}.", ty.friendly_name());
        return Err(ReferenceProblem::wrong_step(at, summary, detail));
    };
    follow_type(child, steps, at + 1)
}
