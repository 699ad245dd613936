//! Flags that several commands share. A flag of one command is declared in that command's file.

use crate::args::Flag;

pub const NO_COLOR: Flag = Flag::switch("no-color", "Print without colour.");
pub const COMPACT_WARNINGS: Flag =
    Flag::switch("compact-warnings", "Show only the summaries of warnings when there is no error.");
pub const CONSOLIDATE_WARNINGS: Flag =
    Flag::switch("consolidate-warnings", "List every one of several alike warnings.")
        .on_by_default();
pub const CONSOLIDATE_ERRORS: Flag =
    Flag::switch("consolidate-errors", "Show errors that say the same as one, with a count.");
/// Every command takes these, anywhere on its line, without declaring them.
pub const DISPLAY: &[Flag] =
    &[NO_COLOR, COMPACT_WARNINGS, CONSOLIDATE_WARNINGS, CONSOLIDATE_ERRORS];

pub const VAR: Flag = Flag::text("var", "'NAME=VALUE'", "Set an input variable. Can be repeated.");
pub const VAR_FILE: Flag =
    Flag::text("var-file", "FILE", "Set input variables from a file. Can be repeated.");
pub const VARIABLES: &[Flag] = &[VAR, VAR_FILE];

pub const INPUT: Flag =
    Flag::switch("input", "Ask no questions: fail when an answer is needed.").on_by_default();

pub const LOCK: Flag =
    Flag::switch("lock", "Do not lock the state. Unsafe if anyone else may be using it.")
        .on_by_default();
pub const LOCK_TIMEOUT: Flag =
    Flag::duration("lock-timeout", "How long to wait for a held state lock, such as 30s or 5m.");
pub const LOCKING: &[Flag] = &[LOCK, LOCK_TIMEOUT];

pub const STATE: Flag = Flag::text("state", "FILE", "Read this state file. Local backend only.");
pub const STATE_OUT: Flag =
    Flag::text("state-out", "FILE", "Write the state to this file instead. Local backend only.");
pub const BACKUP: Flag = Flag::text(
    "backup",
    "FILE",
    "Keep the previous state in this file, or nowhere if FILE is \"-\". Local backend only.",
);
pub const STATE_FILES: &[Flag] = &[STATE, STATE_OUT, BACKUP];

pub const IGNORE_REMOTE_VERSION: Flag = Flag::switch("ignore-remote-version", "").refused(
    "It applies only to the \"remote\" backend and the cloud block, which terrane does not have.",
);

pub const JSON: Flag = Flag::switch("json", "Print JSON, for other programs to read.");
pub const CONCISE: Flag = Flag::switch("concise", "Leave out any lines that report progress.");
pub const TIMING: Flag = Flag::switch("timing", "Say where the time went, on standard error.");
pub const SHOW_SENSITIVE: Flag = Flag::switch("show-sensitive", "Show sensitive values too.");
pub const TEST_DIRECTORY: Flag =
    Flag::text("test-directory", "DIR", "Look for test files in this folder instead of \"tests\".");
