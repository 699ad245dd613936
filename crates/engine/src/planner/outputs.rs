//! The changes to the root module's outputs.

use terrane_config::Output;
use terrane_plan::{Action, OutputChange, Plan};
use terrane_state::Edit;
use terrane_value::{Type, Value};

use super::destroy::removed_output;
use super::{Goal, Planner};
use crate::blueprint::{NodeKind, ROOT};

/// The edit that stores an output. A null one is not stored, and an unknown part becomes null.
pub(crate) fn store_output(output: &Output, value: &Value) -> Edit {
    let (name, value) = (output.name.to_string(), value.unmark_deep().0.unknown_as_null());
    if value.is_null() {
        return Edit::RemoveOutput(name);
    }
    let stored = terrane_state::Output {
        deprecated: output.deprecated.clone(),
        ..terrane_state::Output::new(value, output.sensitive)
    };
    Edit::SetOutput { name, output: stored }
}

impl Planner<'_> {
    /// An output that is known already also goes into the prior state, as part of the refresh.
    pub(super) fn plan_outputs(&self, plan: &mut Plan) {
        let (walk, blueprint) = (&self.walk, self.walk.blueprint);
        let declared = &blueprint.modules[ROOT].outputs;
        for (name, &node) in declared {
            let NodeKind::Output(output) = &blueprint.nodes[node].kind else { continue };
            let after = match walk.root().value(blueprint, node) {
                Some(value) => value.unmark_deep().0,
                None if self.deferrals[node].get().is_some() => Value::dynamic(),
                None => continue,
            };
            let stored = walk.state.outputs.get(&**name);
            let before = stored.map_or(Value::null(Type::Dynamic), |stored| stored.value.clone());
            let action = match stored {
                _ if before.is_null() && after.is_null() => Action::NoOp,
                None => Action::Create,
                Some(stored)
                    if stored.sensitive != output.sensitive
                        || stored.deprecated != output.deprecated =>
                {
                    Action::Update
                }
                Some(_) if after.known_equals(&before) == Some(true) => Action::NoOp,
                Some(_) => Action::Update,
            };
            if after.is_wholly_known() || self.goal == Goal::Adopt {
                plan.prior_state.apply(store_output(output, &after));
            }
            let sensitive = output.sensitive || stored.is_some_and(|stored| stored.sensitive);
            plan.outputs
                .insert(name.to_string(), OutputChange { action, before, after, sensitive });
        }
        let options = self.ground.options;
        if !options.targeting().is_partial() && options.invoke.is_none() {
            let dropped =
                walk.state.outputs.iter().filter(|(name, _)| !declared.contains_key(name.as_str()));
            plan.outputs
                .extend(dropped.map(|(name, output)| (name.clone(), removed_output(output))));
        }
    }
}
