//! Prints single values. A string that holds JSON or several lines gets a diff of its own.

use terrane_value::quote;

use super::compare::{Shape, compare};
use super::datum::{Data, Datum};
use super::pair::Pair;
use super::print::{Printer, View};
use super::sequence;
use super::tree::{Edit, Node};
use crate::style::Ink;

/// The old and the new value.
type Sides<'a> = [Option<&'a Datum>; 2];

impl Printer<'_> {
    pub fn scalar(&mut self, node: &Node, sides: Sides, is_string: bool, view: View) {
        let [before, after] = sides;
        let texts = sides.map(|side| side.and_then(Datum::as_str));
        let documents = texts.map(|text| text.and_then(Datum::from_json_text));
        match (&documents, node.edit) {
            ([None, None], _) => {}
            ([None, _] | [_, None], Edit::Change) => return self.replaced_text(sides, view),
            ([old, new], _) => return self.json(node, [old.as_ref(), new.as_ref()], view),
        }
        if texts.iter().flatten().any(|text| text.contains('\n')) {
            return self.heredoc(node, texts, view);
        }
        if node.edit == Edit::Change {
            self.literal(before);
            self.arrow();
        }
        self.literal(after.or(before));
        if !(is_string && before.is_some_and(Datum::is_null)) {
            self.null_suffix(node, view);
        }
        self.forces(node, view);
    }

    fn literal(&mut self, datum: Option<&Datum>) {
        match datum.map(|datum| &datum.data) {
            Some(Data::Bool(true)) => self.text("true"),
            Some(Data::Bool(false)) => self.text("false"),
            Some(Data::Number(digits)) => self.text(digits),
            Some(Data::String(text)) => self.text(&quote(text)),
            _ => self.ink(Ink::Dim, "null"),
        }
    }

    /// A string that is JSON on one side only.
    fn replaced_text(&mut self, [before, after]: Sides, view: View) {
        let side = |before, after| compare(&Pair::new(before, after), Shape::Json);
        let view = View { omit_null: true, ..view };
        self.node(&side(before, None), view);
        self.arrow();
        self.node(&side(None, after), view);
    }

    fn json(&mut self, node: &Node, [before, after]: Sides, view: View) {
        let document = compare(&Pair::new(before, after), Shape::Json);
        let only_spacing = node.edit == Edit::Change && document.edit == Edit::Keep;
        let show_unchanged = view.show_unchanged || only_spacing;
        let mut body = String::new();
        Printer { out: &mut body, ..*self }
            .node(&document, View { omit_null: true, show_unchanged, ..view.child() });
        let note = match (only_spacing, node.forces_replacement) {
            (false, _) => "",
            (true, false) => " # whitespace changes",
            (true, true) => " # whitespace changes force replacement",
        };

        self.text("jsonencode(");
        let is_tall = body.contains('\n');
        if is_tall {
            self.text(note);
            let changed = node.edit == Edit::Change && !only_spacing;
            self.line(view.depth + 1, if changed { Edit::Change } else { Edit::Keep });
            self.text(&body);
        } else {
            self.text(&format!("{body}){note}"));
        }
        if !only_spacing {
            self.forces(node, view);
        }
        if is_tall {
            self.line(view.depth, Edit::Keep);
            self.text(")");
            self.null_suffix(node, view);
        }
    }

    fn heredoc(&mut self, node: &Node, texts: [Option<&str>; 2], view: View) {
        self.text("<<-EOT");
        self.forces(node, view);
        let [before, after] = match node.edit {
            Edit::Change => texts,
            _ => [texts[0].or(texts[1]); 2],
        }
        .map(lines);
        for (old, new) in sequence::match_in_order(&before, &after, |_, _| false) {
            let (old, new) = (old.and_then(|at| before.get(at)), new.and_then(|at| after.get(at)));
            let (edit, line) = match (old, new) {
                (Some(line), Some(_)) => (Edit::Keep, line),
                (Some(line), None) => (Edit::Remove, line),
                (None, Some(line)) => (Edit::Add, line),
                (None, None) => continue,
            };
            self.line(view.depth + 1, edit);
            // An escape character could make a terminal hide other lines of the plan.
            self.text(&line.replace('\x1b', "\u{241b}"));
        }
        self.line(view.depth, Edit::Keep);
        self.text("EOT");
        self.null_suffix(node, view);
    }
}

fn lines(text: Option<&str>) -> Vec<&str> {
    match text {
        Some(text) if text.contains('\n') => text.trim().split('\n').collect(),
        _ => vec![text.unwrap_or("null")],
    }
}
