//! Whether a later object keeps what an earlier plan promised.

use terrane_value::Value;

use crate::parts::{counterpart, part};
use crate::violation::{Report, Shown, Violation};
use crate::{Block, Member, NestedBlock, Nesting};

/// `actual`, the final plan or the result of applying it, must equal `planned` wherever that was
/// known, and fit the type and refinements wherever it was not.
///
/// Pass the values with their marks: they play no part, except to keep secrets out of the result.
pub fn check_compatible(schema: &Block, planned: &Value, actual: &Value) -> Vec<Violation> {
    Report::run(schema, [planned, actual], |report, [planned, actual]| {
        check_block(schema, &planned, &actual, report);
    })
}

fn check_block(block: &Block, planned: &Value, actual: &Value, report: &mut Report) {
    if planned.is_null() != actual.is_null() {
        return report_change(planned, actual, report);
    }
    if planned == actual {
        return;
    }
    for (name, member) in block.members() {
        let (planned, actual) = (part(planned, name, member), part(actual, name, member));
        report.within_member(name, |report| match member {
            Member::Attribute(_) => check_value(&planned, &actual, report),
            Member::Block(nested) => check_blocks(nested, &planned, &actual, report),
        });
    }
}

fn check_blocks(nested: &NestedBlock, planned: &Value, actual: &Value, report: &mut Report) {
    let check = |planned: &Value, actual: &Value, report: &mut Report| {
        check_block(&nested.block, planned, actual, report);
    };
    if nested.nesting.is_single() {
        // An unknown `dynamic` block may turn out to make none.
        if !(planned.is_unknown() && actual.is_null()) {
            check(planned, actual, report);
        }
        return;
    }
    if [planned, actual].iter().any(|blocks| blocks.is_null() || blocks.is_unknown()) {
        return;
    }
    let (before, after) = (planned.children().len(), actual.children().len());
    if nested.nesting == Nesting::Set {
        check_set(planned, actual, report, check);
    } else if planned.ty().is_object() {
        check_keyed(planned, actual, report, check);
    } else if before == after {
        check_shared(planned, actual, report, check);
    } else {
        report
            .add(format_args!("the number of blocks was planned as {before}, but is now {after}"));
    }
}

fn check_value(planned: &Value, actual: &Value, report: &mut Report) {
    if planned.ty().is_dynamic() || planned == actual {
        return;
    }
    if !actual.ty().conforms_to(planned.ty()) {
        let (before, after) = (planned.ty().friendly_name(), actual.ty().friendly_name());
        return report.add(format_args!("changed type: planned as {before}, but now {after}"));
    }
    if planned.is_unknown() {
        if !planned.refinements().admits(actual) {
            report.add(format_args!("is now {}, which the plan had ruled out", Shown(actual)));
        }
    } else if planned.is_null() && actual.is_null() {
        // Nulls whose types differ only where the planned one was undecided.
    } else if planned.is_null() || actual.is_null() || actual.is_unknown() {
        report_change(planned, actual, report);
    } else if planned.ty().is_primitive() {
        if planned.known_equals(actual) != Some(true) {
            report_change(planned, actual, report);
        }
    } else if planned.ty().is_set() {
        check_set(planned, actual, report, check_value);
    } else {
        check_keyed(planned, actual, report, check_value);
    }
}

fn report_change(planned: &Value, actual: &Value, report: &mut Report) {
    report.add(format_args!("was planned as {}, but is now {}", Shown(planned), Shown(actual)));
}

/// Both must have the same indices or keys, with compatible children.
fn check_keyed(
    planned: &Value,
    actual: &Value,
    report: &mut Report,
    check: impl Fn(&Value, &Value, &mut Report),
) {
    check_shared(planned, actual, report, check);
    let sides =
        [(planned, actual, "was planned, but is gone"), (actual, planned, "was not planned")];
    for (one, other, message) in sides {
        for position in 0..one.children().len() {
            if counterpart(one, position, other).is_none() {
                report.within(
                    || one.step_to(position),
                    |report| report.add(format_args!("{message}")),
                );
            }
        }
    }
}

/// Checks the children that both have.
fn check_shared(
    planned: &Value,
    actual: &Value,
    report: &mut Report,
    check: impl Fn(&Value, &Value, &mut Report),
) {
    for (position, before) in planned.children().iter().enumerate() {
        if let Some(after) = counterpart(planned, position, actual) {
            report.within(|| planned.step_to(position), |report| check(before, after, report));
        }
    }
}

/// Elements have no key, so each on either side needs some match on the other. Unknown ones may
/// turn out equal, so a set can shrink but never grow.
fn check_set(
    planned: &Value,
    actual: &Value,
    report: &mut Report,
    check: impl Fn(&Value, &Value, &mut Report),
) {
    let (before, after) = (planned.children(), actual.children());
    let fits =
        |planned: &Value, actual: &Value| Report::passes(|probe| check(planned, actual, probe));
    let is_in =
        |set: &Value, element: &Value| element.is_wholly_known() && set.set_contains(element);
    let lost = before.iter().find(|p| !is_in(actual, p) && !after.iter().any(|a| fits(p, a)));
    let gained = || after.iter().find(|a| !is_in(planned, a) && !before.iter().any(|p| fits(p, a)));
    if let Some(element) = lost {
        report.add(format_args!("has lost a planned element: {}", Shown(element)));
    } else if let Some(element) = gained() {
        report.add(format_args!("has an element that was not planned: {}", Shown(element)));
    } else if after.len() > before.len() {
        report.add(format_args!("grew from length {} to {}", before.len(), after.len()));
    }
}
