//! Runs the test files of a module: each run's plan or apply, its mocks and assertions, and the
//! cleanup that follows.
//!
//! It knows nothing of terminals, signals or backends. Its states live in memory, and one that
//! still holds objects at the end is handed to the caller.

mod bench;
mod cast;
mod expectations;
mod invent;
mod junit;
mod ledger;
mod mock;
mod names;
mod report;
mod run;
mod suite;

pub use bench::Surroundings;
pub use junit::junit_xml;
pub use ledger::{Ledger, Remains};
pub use report::{FileReport, Observer, RunReport, Shown, Status, Summary};
pub use suite::Suite;
