//! Finds the moves that touch a place, without going through them all.

use std::collections::HashMap;

use super::route::{Part, Route};

/// Routes as a tree of their parts, each with the position of its statement.
#[derive(Default)]
pub(super) struct Index {
    ending_here: Vec<usize>,
    below: HashMap<Part, Index>,
}

impl Index {
    pub fn add(&mut self, route: &Route, statement: usize) {
        let last =
            route.0.iter().fold(self, |index, part| index.below.entry(part.clone()).or_default());
        last.ending_here.push(statement);
    }

    /// The statements of the routes that overlap any of these, in order.
    pub fn overlapping(&self, routes: &[&Route]) -> Vec<usize> {
        let mut pending: Vec<_> = routes.iter().map(|route| (self, &route.0[..])).collect();
        let mut found = Vec::new();
        while let Some((index, parts)) = pending.pop() {
            found.extend(&index.ending_here);
            match parts {
                [] => pending.extend(index.below.values().map(|next| (next, parts))),
                [Part::AnyKey, rest @ ..] => {
                    pending.extend(index.below.values().map(|next| (next, rest)));
                }
                [part, rest @ ..] => {
                    let ways = [part, &Part::AnyKey].map(|way| index.below.get(way));
                    pending.extend(ways.into_iter().flatten().map(|next| (next, rest)));
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_comparing_every_pair() {
        let keys = [Part::AnyKey, Part::Key(0.into()), Part::Key(1.into())];
        let names = [Part::Call("a".into()), Part::Call("b".into())];
        let (mut routes, mut longest) = (Vec::new(), vec![Route::default()]);
        for parts in [&names[..], &keys, &names, &keys] {
            let longer = |route: &Route| -> Vec<_> {
                parts.iter().map(|part| route.join(std::slice::from_ref(part))).collect()
            };
            longest = longest.iter().flat_map(longer).collect();
            routes.extend(longest.clone());
        }
        let mut index = Index::default();
        routes.iter().enumerate().for_each(|(at, route)| index.add(route, at));
        for route in &routes {
            let expected: Vec<_> =
                (0..routes.len()).filter(|&at| routes[at].overlaps(route)).collect();
            assert_eq!(index.overlapping(&[route]), expected, "{route:?}");
        }
    }
}
