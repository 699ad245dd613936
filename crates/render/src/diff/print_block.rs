//! Prints blocks: a resource's body and the blocks nested in it.

use terrane_value::quote;

use super::print::{Printer, View, name_or_quoted};
use super::tree::{BlockGroup, Edit, Field, Node};

impl Printer<'_> {
    pub fn block(&mut self, node: &Node, attributes: &[Field], blocks: &[BlockGroup], view: View) {
        if attributes.is_empty() && blocks.is_empty() {
            self.text("{}");
            return self.forces(node, view);
        }
        self.text("{");
        self.forces(node, view);
        self.attributes(attributes, view.child());
        let mut hidden = 0;
        for group in blocks {
            let view = View { forces_replacement: group.forces_replacement, ..view.child() };
            let shown: Vec<_> =
                group.members.iter().filter(|(_, node)| !view.hides(node)).collect();
            hidden += group.members.len() - shown.len();
            if !shown.is_empty() && !attributes.is_empty() {
                self.text("\n");
            }
            for (label, member) in shown {
                self.entry(member, view);
                self.text(&name_or_quoted(group.name));
                self.text(&label.map_or(" ".to_owned(), |label| format!(" {} ", quote(label))));
                self.node(member, view);
            }
        }
        if hidden > 0 {
            self.text("\n");
        }
        self.hidden_count(view.depth + 1, hidden, "block");
        self.line(view.depth, Edit::Keep);
        self.text("}");
    }

    pub fn secret_block(&mut self, node: &Node, view: View) {
        self.text("{");
        self.forces(node, view);
        for line in [
            "  # At least one attribute in this block is (or was) sensitive,",
            "  # so its contents will not be displayed.",
            "}",
        ] {
            self.line(view.depth, Edit::Keep);
            self.text(line);
        }
    }
}
