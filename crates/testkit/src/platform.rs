//! The system calls that the test kit needs. It runs on Unix only.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

#[derive(Clone, Copy, Debug)]
pub enum Signal {
    Interrupt,
    Terminate,
    HangUp,
    Kill,
}

impl Signal {
    fn number(self) -> i32 {
        match self {
            Signal::Interrupt => libc::SIGINT,
            Signal::Terminate => libc::SIGTERM,
            Signal::HangUp => libc::SIGHUP,
            Signal::Kill => libc::SIGKILL,
        }
    }
}

/// Signals a child that has not been waited for yet.
pub fn send_signal(child: &Child, signal: Signal) {
    // SAFETY: kill takes no pointers, and the id of an unreaped child is not reused.
    unsafe { libc::kill(child.id() as i32, signal.number()) };
}

/// Kills an unreaped child that leads a session, with the rest of its process group.
pub fn kill_group(child: &Child) {
    // SAFETY: as in `send_signal`.
    unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
}

/// Takes the program away from the terminal, and gives it a process group of its own.
/// It hears a hang-up even if the tests run under `nohup`.
pub fn in_new_session(command: &mut Command) {
    let detach = || {
        // SAFETY: restoring the default action installs no handler.
        unsafe { libc::signal(libc::SIGHUP, libc::SIG_DFL) };
        // SAFETY: setsid takes no arguments.
        if unsafe { libc::setsid() } < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure makes only async-signal-safe calls and does not allocate.
    unsafe { command.pre_exec(detach) };
}

/// On Linux, has the program signalled when the thread that starts it ends, even by a kill.
pub fn end_with_this_thread(command: &mut Command, signal: Signal) {
    #[cfg(target_os = "linux")]
    {
        let tie = move || {
            // SAFETY: this prctl option takes a signal number and no pointers.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal.number() as libc::c_ulong) };
            Ok(())
        };
        // SAFETY: the closure makes one async-signal-safe call and does not allocate.
        unsafe { command.pre_exec(tie) };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (command, signal);
}

pub fn is_root() -> bool {
    // SAFETY: geteuid takes no arguments and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// The platform as provider packages name it.
pub fn provider_platform() -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    format!("{system}_{processor}")
}
