//! Child processes that neither die early nor outlive terrane, and facts about other processes.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Shields the child from signals meant for terrane, which stops providers by asking them.
///
/// On Linux the child is killed when the *thread* that spawns it ends.
pub fn shield(command: &mut Command) {
    // A process outside the terminal's group could not prompt for a passphrase or MFA code.
    if File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    #[cfg(target_os = "linux")]
    let parent = std::process::id();
    let in_child = move || {
        for signal in [libc::SIGINT, libc::SIGHUP] {
            // SAFETY: setting a disposition is async-signal-safe and touches no memory.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        #[cfg(target_os = "linux")]
        {
            // SAFETY: a plain system call with integer arguments.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
            if std::os::unix::process::parent_id() != parent {
                return Err(io::ErrorKind::Interrupted.into());
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes only async-signal-safe calls, and neither locks nor allocates.
    unsafe { command.pre_exec(in_child) };
}

/// Kills a child if terrane dies first. Drop it once the child has ended.
///
/// Where the kernel has no such service, a shell waits for terrane's end of a pipe to close.
pub struct Tether(Option<Child>);

impl Tether {
    pub fn new(child: &Child) -> io::Result<Self> {
        if cfg!(target_os = "linux") { Ok(Self(None)) } else { Self::watch(child) }
    }

    fn watch(child: &Child) -> io::Result<Self> {
        let watcher = Command::new("/bin/sh")
            .args(["-c", r#"read -r _ || kill -9 "$0""#, &child.id().to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self(Some(watcher)))
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        if let Some(watcher) = &mut self.0 {
            let _ = watcher.kill();
            let _ = watcher.wait();
        }
    }
}

/// The memory that a process holds of its own, leaving out mapped files. Known only on Linux.
pub fn heap_bytes(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// Names the set of processes that share our process ids: containers with one host name may not.
pub fn process_scope() -> String {
    let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!("{}/{}", boot.get(..8).unwrap_or("host"), namespace.display())
}

pub fn process_lives(id: u32) -> bool {
    let Ok(id @ 1..) = libc::pid_t::try_from(id) else {
        return false;
    };
    // SAFETY: signal 0 only checks that the process exists.
    let found = unsafe { libc::kill(id, 0) } == 0;
    found || io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn the_watcher_kills_the_child_when_its_pipe_closes() {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        let mut tether = Tether::watch(&child).unwrap();
        drop(tether.0.as_mut().unwrap().stdin.take());
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
    }
}
