//! Graphs in Graphviz's DOT language, laid out as the tools around OpenTofu expect.

use std::collections::BTreeSet;

pub struct Digraph {
    pub nodes: Vec<Node>,
    /// From and to, as positions in `nodes`. There is no cycle.
    pub edges: Vec<(usize, usize)>,
}

pub struct Node {
    pub name: String,
    /// A label and a shape. A node without them appears only in its edges.
    pub look: Option<(String, &'static str)>,
}

impl Digraph {
    /// Drops each edge that a longer path already implies.
    pub fn without_shortcuts(mut self) -> Digraph {
        let mut targets = vec![Vec::new(); self.nodes.len()];
        for &(from, to) in &self.edges {
            targets[from].push(to);
        }
        // For each node, the last start from which a path of two or more edges reached it.
        let mut reached_from = vec![None; self.nodes.len()];
        self.edges.clear();
        for (start, direct) in targets.iter().enumerate() {
            let mut pending = if direct.len() > 1 { direct.clone() } else { Vec::new() };
            while let Some(node) = pending.pop() {
                pending.extend(
                    targets[node]
                        .iter()
                        .filter(|&&next| reached_from[next].replace(start) != Some(start)),
                );
            }
            self.edges.extend(
                direct.iter().filter(|&&to| reached_from[to] != Some(start)).map(|&to| (start, to)),
            );
        }
        self
    }

    pub fn to_dot(&self) -> String {
        let id = |node: &Node| quote(&format!("[root] {}", node.name));
        let declarations = self.nodes.iter().filter_map(|node| {
            let (label, shape) = node.look.as_ref()?;
            Some(format!("\t\t{} [label = {}, shape = \"{shape}\"]\n", id(node), quote(label)))
        });
        let arrows = self.edges.iter().filter_map(|&(from, to)| {
            Some(format!("\t\t{} -> {}\n", id(self.nodes.get(from)?), id(self.nodes.get(to)?)))
        });
        let (declarations, arrows): (BTreeSet<_>, BTreeSet<_>) =
            (declarations.collect(), arrows.collect());
        let body: String = declarations.into_iter().chain(arrows).collect();
        format!(
            "digraph {{\n\tcompound = \"true\"\n\tnewrank = \"true\"\n\tsubgraph \"root\" {{\n{body}\t}}\n}}\n"
        )
    }
}

fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
