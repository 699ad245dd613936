//! What `plan`, `apply`, `destroy`, `refresh` and `import` have in common.

mod board;
pub mod generated;
pub mod options;
mod progress;
pub mod saved_plan;
pub mod summary;
pub mod upgraded;
mod view;

use terrane_config::InputValues;
use terrane_engine::{Engine, PlanOptions};
use terrane_insight::{doctor, provenance};
use terrane_plan::Plan;
use terrane_state::State;
use terrane_syntax::{Diagnostic, Diagnostics};

use crate::outcome::keep_until_exit;
use crate::session::Session;
use crate::storage::{OpenState, StateHome};
use crate::{installed, signals, versions};
use upgraded::Inquiry;
pub use view::View;

/// A project with its state locked, until this is dropped, and its providers at hand.
pub struct Operation<'a> {
    pub session: Session<'a>,
    pub home: StateHome,
    pub state: OpenState,
    pub inputs: InputValues,
    pub engine: &'static Engine,
    view: &'a View,
}

impl<'a> Operation<'a> {
    /// `name` is the command, for the lock and the history. Missing variables are asked for first,
    /// so that nobody waits for the lock while the user types.
    pub fn begin(
        mut session: Session<'a>,
        name: &str,
        view: &'a View,
    ) -> Result<Self, Diagnostics> {
        let home = session.state_home()?;
        let inputs =
            session.variables.complete(&session.config.module, &session.context.terminal)?;
        Self::begin_at(session, home, inputs, name, view)
    }

    pub fn begin_at(
        session: Session<'a>,
        home: StateHome,
        inputs: InputValues,
        name: &str,
        view: &'a View,
    ) -> Result<Self, Diagnostics> {
        let state = terrane_trace::phase("start-up: state", || home.begin(name))?;
        let engine = session.engine(Some(keep_until_exit(state.state())), view.progress())?;
        signals::check()?;
        Ok(Operation { session, home, state, inputs, engine, view })
    }

    /// Makes a plan without showing it. One that failed halfway comes back as `errored`, with its
    /// errors deferred.
    pub fn plan(&self, options: &PlanOptions) -> Result<&'static Plan, Diagnostics> {
        Ok(self.plan_with_objection(options)?.0)
    }

    /// Also gives the reason not to apply the plan unseen: that an upgrade alone destroys objects.
    pub fn plan_with_objection(
        &self,
        options: &PlanOptions,
    ) -> Result<(&'static Plan, Option<Diagnostic>), Diagnostics> {
        let (session, engine, inputs) = (&self.session, self.engine, &self.inputs);
        let mut state = self.state.state();
        let requirements = installed::requirements(&session.config, Some(&state));
        versions::recall_writers(session.context, &mut state, &requirements);
        let (plan, mut diagnostics) = engine.plan(&state, inputs, options);
        doctor::point_out_misfits(engine, &state, &mut diagnostics);
        let jumps = &provenance::jumps(&state, engine);
        let inquiry = Inquiry { session, engine, state: &state, inputs, options, jumps };
        let objection = inquiry.review(plan.as_ref(), &mut diagnostics);
        let Some(mut plan) = plan else { return Err(diagnostics) };
        plan.errored |= diagnostics.has_errors();
        self.session.context.terminal.defer(diagnostics);
        if let Some(path) = &options.generate_config {
            generated::write(path, &plan)?;
        }
        Ok((keep_until_exit(plan), objection))
    }

    /// Applies a plan, and stores the state whatever happens. Unless the plan has deferred
    /// something, the providers exit meanwhile.
    pub fn apply(&self, plan: &Plan) -> Result<&'static State, Diagnostics> {
        signals::check()?;
        let mut diagnostics =
            self.view.during_apply(plan, || self.engine.apply(plan, &self.inputs, &self.state));
        if plan.deferred.is_empty() {
            self.engine.close();
        }
        let stored = diagnostics
            .ok(terrane_trace::phase("store the state", || self.state.commit()))
            .unwrap_or_default();
        self.session.context.terminal.check(diagnostics)?;
        Ok(keep_until_exit(stored))
    }
}
