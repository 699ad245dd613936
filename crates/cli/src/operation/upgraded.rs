//! Second opinions from the provider versions that wrote the state, when others are selected now.

use terrane_address::InstanceAddr;
use terrane_config::InputValues;
use terrane_engine::{Engine, PlanOptions};
use terrane_insight::Jump;
use terrane_insight::provenance::{self, Verdict};
use terrane_insight::rehearsal::{Trial, gist};
use terrane_install::Silent;
use terrane_plan::Plan;
use terrane_state::State;
use terrane_syntax::{Diagnostic, Diagnostics};

use crate::session::Session;
use crate::signals;
use crate::versions::{self, Bench};

/// How a plan was made, so that it can be made again.
pub struct Inquiry<'a> {
    pub session: &'a Session<'a>,
    pub engine: &'static Engine,
    pub state: &'a State,
    pub inputs: &'a InputValues,
    pub options: &'a PlanOptions,
    pub jumps: &'a [Jump],
}

/// What the earlier versions plan, and why that is not a whole plan if it is not.
pub struct Opinion {
    pub plan: Option<Plan>,
    pub hindrance: Option<String>,
}

impl Inquiry<'_> {
    /// Adds to `diagnostics` what the change of versions is to blame for. Gives the error that
    /// stops an unattended apply, if there is one.
    pub fn review(&self, plan: Option<&Plan>, diagnostics: &mut Diagnostics) -> Option<Diagnostic> {
        if self.jumps.is_empty() || signals::interrupted() {
            return None;
        }
        let Some(plan) = plan else {
            self.review_validation(diagnostics);
            return None;
        };
        let suspects = provenance::suspects(plan);
        let trial = if diagnostics.has_errors() {
            let trial = self.plan(self.options);
            // An earlier version that stopped short may never have come to the same place.
            if let Some(trial) = trial.as_ref().ok().filter(|it| !it.diagnostics.has_errors()) {
                let now = diagnostics.clone();
                provenance::mark_newly_rejected(diagnostics, &now, &trial.diagnostics, self.jumps);
            }
            trial
        } else if suspects.is_empty() {
            return None;
        } else {
            self.plan(&provenance::narrowed(self.options, plan, &suspects))
        };
        let opinion = Opinion::of(trial);
        let verdict = Verdict::new(self.jumps, opinion.plan.as_ref(), plan);
        diagnostics.extend(verdict.warnings(self.engine, opinion.hindrance.as_deref()));
        verdict.refusal()
    }

    /// What the earlier versions plan for some instances of `plan`, and for all they rest on.
    pub fn opinion(&self, plan: &Plan, instances: &[&InstanceAddr]) -> Opinion {
        Opinion::of(self.plan(&provenance::narrowed(self.options, plan, instances)))
    }

    fn review_validation(&self, diagnostics: &mut Diagnostics) {
        let now = self.engine.validate();
        if !now.has_errors() {
            return;
        }
        let earlier = self.with_earlier_engine(|engine| {
            let found = engine.validate();
            engine.close();
            Ok(found)
        });
        // An error without a place is a provider that did not get to look.
        if let Some(earlier) = earlier.ok().filter(|it| it.errors().all(|it| it.span.is_some())) {
            provenance::mark_newly_rejected(diagnostics, &now, &earlier, self.jumps);
        }
    }

    fn plan(&self, options: &PlanOptions) -> Result<Trial<'static>, Diagnostics> {
        self.with_earlier_engine(|engine| versions::trial(engine, self.state, self.inputs, options))
    }

    fn with_earlier_engine<T>(
        &self,
        work: impl FnOnce(&'static Engine) -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let bench = Bench::new(self.session, self.state, &Silent)?;
        let result = bench.earlier_engine(&bench.before(self.jumps)).and_then(work);
        let engine = self.engine;
        signals::on_stop(|| engine.interrupt());
        result
    }
}

impl Opinion {
    fn of(trial: Result<Trial<'_>, Diagnostics>) -> Self {
        let (plan, diagnostics) = match trial {
            Ok(trial) => (trial.plan, trial.diagnostics),
            Err(errors) => (None, errors),
        };
        let hindrance = diagnostics.errors().next().map(gist);
        Self { plan, hindrance }
    }
}
