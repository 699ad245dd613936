//! The terminal's echo, and the signals that ask a process to stop.

use std::io;
use std::mem::MaybeUninit;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Hides what is typed at the terminal until dropped.
pub struct HiddenInput(libc::termios);

impl HiddenInput {
    /// `None` if standard input is not a terminal.
    pub fn begin() -> Option<HiddenInput> {
        let mut settings = MaybeUninit::uninit();
        // SAFETY: the pointer is valid for a write, and is read only if tcgetattr filled it.
        let before = unsafe {
            (libc::tcgetattr(libc::STDIN_FILENO, settings.as_mut_ptr()) == 0)
                .then(|| settings.assume_init())
        }?;
        let mut hidden = before;
        hidden.c_lflag = hidden.c_lflag & !libc::ECHO | libc::ECHONL;
        set_terminal(&hidden);
        Some(HiddenInput(before))
    }
}

impl Drop for HiddenInput {
    fn drop(&mut self) {
        set_terminal(&self.0);
    }
}

fn set_terminal(settings: &libc::termios) {
    // SAFETY: the pointer is to initialised settings, which are only read.
    unsafe { libc::tcsetattr(libc::STDIN_FILENO, libc::TCSANOW, settings) };
}

/// The signals that ask a process to stop.
pub struct StopSignals(Signals);

impl StopSignals {
    /// A hang-up is left alone under `nohup`, whose purpose is to outlive it.
    pub fn catch() -> io::Result<StopSignals> {
        let hang_up = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up)).map(StopSignals)
    }

    pub fn wait(&mut self) -> Option<i32> {
        self.0.forever().next()
    }

    pub fn discard_pending(&mut self) {
        self.0.pending().for_each(drop);
    }
}

fn is_ignored(signal: i32) -> bool {
    let mut current = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, sigaction only fills `current`, for which all zeroes are valid too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), current.as_mut_ptr());
        current.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Ends the process as the signal would have if it had not been caught.
pub fn die_of(signal: i32) {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}
