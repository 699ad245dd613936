//! Random expressions that follow the grammar, mostly well typed.

use std::collections::HashSet;

use fastrand::Rng;

use super::grammar::{GENERIC, SORTS, Sort};

/// `count` distinct expressions, the same ones for the same seed.
pub fn expressions(seed: u64, count: usize) -> Vec<String> {
    let mut generator = Generator { rng: Rng::with_seed(seed), bound: Vec::new() };
    let mut seen = HashSet::new();
    let candidates = std::iter::repeat_with(|| {
        let (sort, depth) = (generator.any_sort(), generator.rng.u8(1..=3));
        generator.compound(sort, depth)
    });
    candidates.filter(|expression| seen.insert(expression.clone())).take(count).collect()
}

struct Generator {
    rng: Rng,
    /// The sorts whose loop variable is in scope.
    bound: Vec<char>,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, lines: &'static str) -> &'static str {
        self.pick(&lines.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>())
    }

    fn any_sort(&mut self) -> &'static Sort {
        &SORTS[self.rng.usize(..SORTS.len())]
    }

    fn operand(&mut self, sort: &'static Sort, depth: u8) -> String {
        let sort = if self.rng.u8(..100) < 3 { self.any_sort() } else { sort };
        if depth > 0 && self.rng.u8(..100) < 65 {
            return self.compound(sort, depth);
        }
        if self.bound.contains(&sort.letter) && self.rng.u8(..100) < 70 {
            return format!("x{}", sort.letter);
        }
        match self.rng.u8(..100) {
            0..12 => self.line(sort.unknown).into(),
            12..14 => "var.u_any".into(),
            14..16 => "null".into(),
            16..18 => sort.null.into(),
            18..25 => format!("sensitive({})", self.operand(sort, 0)),
            _ => self.line(sort.known).into(),
        }
    }

    fn compound(&mut self, sort: &'static Sort, depth: u8) -> String {
        let forms = if self.rng.u8(..100) < 22 { GENERIC } else { sort.forms };
        let (mut text, outer) = (String::new(), self.bound.len());
        let mut form = self.line(forms).chars();
        while let Some(c) = form.next() {
            match c {
                '#' => {
                    let wanted = match form.next() {
                        Some('_') => sort,
                        Some('*') => self.any_sort(),
                        letter => SORTS
                            .iter()
                            .find(|sort| Some(sort.letter) == letter)
                            .expect("a sort's letter follows #"),
                    };
                    text.push_str(&self.operand(wanted, depth - 1));
                }
                '@' => self.bound.extend(form.next()),
                _ => text.push(c),
            }
        }
        self.bound.truncate(outer);
        text
    }
}
