//! Hides the copies of secrets that carry no mark, such as the `output` of a `terraform_data` whose
//! `input` is sensitive. A page is passed around more widely than a terminal's text.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use terrane_config::Config;
use terrane_plan::{Import, Plan, ResourceChange};
use terrane_value::{Kind, Marks, Path, Value};

/// A shorter secret turns up in other texts by chance, so it is looked for only in its own object.
const DISTINCTIVE: usize = 8;

/// The plan, with a mark on each value that repeats a secret.
pub(super) fn hide(plan: &Plan, config: &Config) -> Plan {
    let secrets = Secrets::of(plan, config);
    let mut hidden = plan.clone();
    for change in &mut hidden.changes {
        secrets.hide_in_change(change, None);
    }
    for drift in &mut hidden.drift {
        let planned = plan.change(&drift.address);
        secrets.hide_in_change(drift, planned.map(Arc::as_ref));
    }
    for output in hidden.outputs.values_mut() {
        let copies = secrets.copies(&[&output.before, &output.after], &HashSet::new());
        output.before = output.before.mark_each(&copies, Marks::SENSITIVE);
        output.after = output.after.mark_each(&copies, Marks::SENSITIVE);
    }
    for call in &mut hidden.actions {
        let copies = secrets.copies(&[&call.config], &HashSet::new());
        call.config = call.config.mark_each(&copies, Marks::SENSITIVE);
    }
    hidden
}

#[derive(Default)]
struct Secrets {
    texts: HashSet<Vec<u8>>,
    /// The lengths of the texts that start in each way, so that one pass finds any of them.
    lengths: HashMap<Vec<u8>, BTreeSet<usize>>,
}

impl Secrets {
    fn of(plan: &Plan, config: &Config) -> Self {
        let mut secrets = Self::default();
        for change in plan.changes.iter().chain(&plan.drift) {
            marked_parts(change, &marked_paths(change)).for_each(|part| secrets.add(&part));
        }
        for output in plan.outputs.values().filter(|output| output.sensitive) {
            secrets.add(&output.before);
            secrets.add(&output.after);
        }
        for variable in config.module.variables.values().filter(|variable| variable.sensitive) {
            let value = plan.variables.get(&*variable.name).or(variable.default.as_ref());
            value.into_iter().for_each(|value| secrets.add(value));
        }
        secrets
    }

    /// Takes only a string: a sensitive collection also holds everyday words.
    fn add(&mut self, value: &Value) {
        let text = value.as_str().unwrap_or_default().as_bytes();
        if let Some(start) = text.get(..DISTINCTIVE) {
            self.lengths.entry(start.to_vec()).or_default().insert(text.len());
            self.texts.insert(text.to_vec());
        }
    }

    fn occur_in(&self, text: &str) -> bool {
        let text = text.as_bytes();
        text.windows(DISTINCTIVE).enumerate().any(|(at, start)| {
            let mut lengths = self.lengths.get(start).into_iter().flatten();
            lengths
                .any(|length| text.get(at..at + length).is_some_and(|it| self.texts.contains(it)))
        })
    }

    /// Where a side holds one of these secrets, or equals one of its object's `own`.
    fn copies(&self, sides: &[&Value], own: &HashSet<String>) -> Vec<Path> {
        let mut found = Vec::new();
        for side in sides.iter().filter(|_| !self.texts.is_empty() || !own.is_empty()) {
            side.walk(|path, part| {
                if part.is_sensitive() {
                    return false;
                }
                let keys = part.entries().map(|entries| entries.keys()).unwrap_or_default();
                let mut texts = part.as_str().into_iter().chain(keys.iter().map(|key| &**key));
                let is_copy = texts.any(|text| self.occur_in(text))
                    || !own.is_empty() && spelling(part).is_some_and(|it| own.contains(&it));
                found.extend(is_copy.then(|| path.clone()));
                !is_copy
            });
        }
        found
    }

    /// Marks both sides alike, or the diff would announce a change of sensitivity. Drift also takes
    /// the marks of the `planned` change, since the configuration may have added them only now.
    fn hide_in_change(&self, change: &mut Arc<ResourceChange>, planned: Option<&ResourceChange>) {
        let mut paths = planned.map(marked_paths).unwrap_or_default();
        let secret_paths = [marked_paths(change), paths.clone()].concat();
        let own = marked_parts(change, &secret_paths).filter_map(|it| spelling(&it)).collect();
        paths.extend(self.copies(&[&change.before, &change.after], &own));
        let id_is_secret = matches!(&change.import, Some(Import::Id(id))
            if !self.copies(&[&Value::string(id.as_str())], &own).is_empty());
        if paths.is_empty() && !id_is_secret {
            return;
        }
        let change = Arc::make_mut(change);
        change.before = change.before.mark_each(&paths, Marks::SENSITIVE);
        change.after = change.after.mark_each(&paths, Marks::SENSITIVE);
        if id_is_secret {
            change.import = Some(Import::Id("(sensitive value)".into()));
        }
    }
}

fn marked_paths(change: &ResourceChange) -> Vec<Path> {
    [&change.before, &change.after].map(|side| side.paths_with(Marks::SENSITIVE)).concat()
}

/// What is secret on one side is taken as secret on the other too.
fn marked_parts(change: &ResourceChange, paths: &[Path]) -> impl Iterator<Item = Value> {
    let sides = |path: &Path| [change.before.get_path(path), change.after.get_path(path)];
    paths.iter().flat_map(sides).flatten()
}

/// `None` for a value so common that another like it is no copy.
fn spelling(value: &Value) -> Option<String> {
    let says_something = match value.kind() {
        Kind::Number(_) => true,
        Kind::String(text) => !text.is_empty(),
        _ => !value.children().is_empty(),
    };
    says_something.then(|| value.unmark_deep().0.to_string())
}
