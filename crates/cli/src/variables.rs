//! The root module's variables: from the environment, files and flags, or else from the user.

use std::path::Path;

use parking_lot::Mutex;
use terrane_config::{
    GivenValues, InputSource, InputValue, InputValues, Module, RootInputs, Variable, VariableFlag,
};
use terrane_syntax::{Diagnostic, Diagnostics};

use crate::args::Args;
use crate::context::Context;
use crate::flags;
use crate::terminal::{Question, Terminal};

/// As `RootInputs`, it asks for a required variable when early evaluation first needs it.
pub struct Variables {
    given: Mutex<GivenValues>,
    /// Where to ask, if the command may.
    prompt: Option<Terminal>,
}

pub fn gather(context: &Context, args: &Args) -> Result<Variables, Diagnostics> {
    let flags: Vec<_> = args
        .in_order()
        .filter_map(|(name, value)| match name {
            _ if name == flags::VAR.name => Some(VariableFlag::Value(value.to_owned())),
            _ if name == flags::VAR_FILE.name => Some(VariableFlag::File(value.into())),
            _ => None,
        })
        .collect();
    let environment = std::env::vars_os().map(|(name, value)| {
        (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
    });
    let mut diagnostics = Diagnostics::new();
    let given = GivenValues::collect(Path::new("."), environment, &flags, &mut diagnostics);
    context.terminal.check(diagnostics)?;
    let prompt =
        (context.input && context.terminal.is_for_people()).then(|| context.terminal.clone());
    Ok(Variables { given: Mutex::new(given), prompt })
}

impl Variables {
    /// What has been given so far, unread.
    pub fn given(&self) -> GivenValues {
        self.given.lock().clone()
    }

    /// The values for `module`, after asking for each required one that has none. Any that are
    /// still missing are for the engine to report.
    pub fn complete(
        &self,
        module: &Module,
        terminal: &Terminal,
    ) -> Result<InputValues, Diagnostics> {
        let mut given = self.given.lock();
        for variable in given.missing(module) {
            self.ask(variable, &mut given)?;
        }
        let mut diagnostics = Diagnostics::new();
        let values = given.parse(module, &mut diagnostics);
        terminal.check(diagnostics).map(|()| values)
    }

    fn ask(&self, variable: &Variable, given: &mut GivenValues) -> Result<(), Diagnostic> {
        let Some(terminal) = &self.prompt else { return Ok(()) };
        let answer = terminal.ask(&Question {
            title: &format!("var.{}", variable.name),
            description: variable.description.as_deref().unwrap_or_default(),
            secret: variable.sensitive || variable.ephemeral,
        })?;
        if let Some(text) = answer {
            given.set_text(&variable.name, text, InputSource::Prompt);
        }
        Ok(())
    }
}

impl RootInputs for Variables {
    fn get(&self, variable: &Variable) -> Result<Option<InputValue>, Diagnostics> {
        let mut given = self.given.lock();
        if variable.is_required() && !given.contains(&variable.name) {
            self.ask(variable, &mut given)?;
        }
        given.get(variable)
    }
}
