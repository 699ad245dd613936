//! The graph of a configuration's blocks, for drawing and for explaining.

use terrane_syntax::{Diagnostics, Span};

use crate::Engine;
use crate::blueprint::{Blueprint, Extras, NodeKind};
use crate::engine::tidy;

pub struct Graph {
    pub nodes: Vec<GraphNode>,
    /// `(dependent, dependency)`, as positions in `nodes`.
    pub edges: Vec<(usize, usize)>,
}

pub struct GraphNode {
    pub name: String,
    pub kind: GraphNodeKind,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GraphNodeKind {
    Resource,
    Provider,
    /// A module call, which everything inside the module needs.
    Module,
    /// Stands for everything inside a module.
    WholeModule,
    Variable,
    Local,
    Output,
    Other,
}

impl Engine {
    pub fn graph(&self) -> Result<Graph, Diagnostics> {
        let mut out = Diagnostics::new();
        let extras = Extras { assume_aliases: true, ..Extras::default() };
        let Some(blueprint) = Blueprint::new(self, extras, &mut out) else { return Err(tidy(out)) };
        let node = |id: usize| {
            let kind = match blueprint.nodes[id].kind {
                NodeKind::Resource(_) | NodeKind::Orphan(_) => GraphNodeKind::Resource,
                NodeKind::Provider(_) => GraphNodeKind::Provider,
                NodeKind::Expand(_) => GraphNodeKind::Module,
                NodeKind::Close(_) => GraphNodeKind::WholeModule,
                NodeKind::Variable(_) => GraphNodeKind::Variable,
                NodeKind::Local(_) => GraphNodeKind::Local,
                NodeKind::Output(_) => GraphNodeKind::Output,
                _ => GraphNodeKind::Other,
            };
            GraphNode { name: blueprint.name(id), kind, span: blueprint.span(id).cloned() }
        };
        let edges = blueprint
            .ids()
            .flat_map(|id| blueprint.dag.needs(id).iter().map(move |&need| (id, need)));
        Ok(Graph { nodes: blueprint.ids().map(node).collect(), edges: edges.collect() })
    }
}
