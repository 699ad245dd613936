//! When and where diagnostics are shown.

use std::collections::HashMap;

use terrane_render::Style;
use terrane_syntax::{Diagnostic, Diagnostics};

use super::{DisplayOptions, Terminal};

/// The width that text is wrapped to when it does not go to a terminal.
const PIPE_WIDTH: usize = 78;

impl Terminal {
    /// Fails if there is an error; otherwise keeps the warnings, to show when the command ends.
    pub fn check(&self, diagnostics: Diagnostics) -> Result<(), Diagnostics> {
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.defer(diagnostics);
        Ok(())
    }

    /// Keeps diagnostics until the next `report`, or the end of the command.
    pub fn defer(&self, diagnostics: impl Into<Diagnostics>) {
        self.0.pending.lock().extend(diagnostics.into());
    }

    /// Takes back what `check` and `defer` kept.
    pub fn take_deferred(&self) -> Diagnostics {
        std::mem::take(&mut *self.0.pending.lock()).into()
    }

    /// Shows these and the deferred diagnostics now, on standard error.
    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        self.defer(diagnostics);
        let diagnostics = self.take_deferred();
        if diagnostics.is_empty() {
            return;
        }
        if let Some(encode) = &*self.0.encoder.lock() {
            diagnostics.iter().for_each(|diagnostic| self.println(encode(diagnostic)));
            return self.flush();
        }
        let options = *self.0.options.lock();
        let style = Style { color: self.stderr_color(), width: width(&console::Term::stderr()) };
        self.eprint(&if options.compact_warnings && !diagnostics.has_errors() {
            terrane_render::compact_warnings(&diagnostics, &style)
        } else {
            terrane_render::diagnostics(&consolidate(diagnostics, options), &style)
        });
    }

    /// From now on each diagnostic is one line on standard output, as `-json` streams have it.
    pub fn encode_diagnostics(&self, encode: impl Fn(&Diagnostic) -> String + Send + 'static) {
        *self.0.encoder.lock() = Some(Box::new(encode));
    }

    /// How to render text for standard output.
    pub fn style(&self) -> Style {
        Style { color: self.color(), width: width(&console::Term::stdout()) }
    }
}

fn width(stream: &console::Term) -> usize {
    stream.size_checked().map_or(PIPE_WIDTH, |(_, columns)| columns.into())
}

/// Puts warnings before errors, and folds alike diagnostics into their first, with a count.
fn consolidate(diagnostics: Diagnostics, options: DisplayOptions) -> Vec<Diagnostic> {
    let mut shown: Vec<(Diagnostic, usize)> = Vec::new();
    let mut first_of_kind = HashMap::new();
    for diagnostic in diagnostics {
        let by_summary = if diagnostic.is_error() {
            options.consolidate_errors
        } else {
            options.consolidate_warnings
        };
        // One mistake in a block with many instances says the same thing about each of them.
        let cause = (!by_summary || diagnostic.span.is_none())
            .then(|| (diagnostic.detail.clone(), diagnostic.span.clone()));
        let kind = (diagnostic.severity, diagnostic.summary.clone(), cause);
        let position = *first_of_kind.entry(kind).or_insert(shown.len());
        match shown.get_mut(position) {
            Some((first, _)) if *first == diagnostic => {}
            Some((_, others)) if by_summary || diagnostic.is_error() => *others += 1,
            _ => shown.push((diagnostic, 0)),
        }
    }
    shown.sort_by_key(|(diagnostic, _)| diagnostic.severity);
    let counted = shown.into_iter().map(|(diagnostic, others)| match others {
        0 => diagnostic,
        _ => diagnostic.hint(format!("(and {others} more like this)")),
    });
    counted.collect()
}
