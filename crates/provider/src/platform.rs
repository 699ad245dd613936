//! Everything that differs between operating systems.

pub(crate) use system::{Tether, connect_unix, is_private_socket, prepare, private_folder};

/// Providers built for Windows listen on TCP, where only TLS keeps other users out.
pub(crate) const PROVIDERS_USE_TCP: bool = cfg!(windows);

/// The memory that a process holds of its own, leaving out mapped files. Known only on Linux.
pub(crate) fn heap_bytes(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    /// Shields the child from signals meant for terrane, which stops providers by asking them.
    ///
    /// On Linux the child is killed when the *thread* that spawns it ends.
    pub fn prepare(command: &mut Command) {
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

    pub async fn connect_unix(path: &Path) -> io::Result<tokio::net::UnixStream> {
        tokio::net::UnixStream::connect(path).await
    }

    /// Whether other users are kept from connecting, by the socket's mode or its folder's.
    pub fn is_private_socket(socket: &Path) -> bool {
        let denies = |path: &Path, bits| path.metadata().is_ok_and(|file| file.mode() & bits == 0);
        socket.parent().is_some_and(|folder| denies(folder, 0o077))
            || cfg!(target_os = "linux") && denies(socket, 0o022)
    }

    pub fn private_folder() -> io::Result<tempfile::TempDir> {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        // A socket's whole path must fit in about 100 bytes.
        let temp = std::env::temp_dir();
        let parent = if temp.as_os_str().len() > 64 { Path::new("/tmp") } else { &temp };
        tempfile::Builder::new().prefix("terrane").permissions(mode).tempdir_in(parent)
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
}

#[cfg(windows)]
mod system {
    use std::io;
    use std::os::windows::io::AsRawHandle;
    use std::os::windows::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command};

    /// Keeps the console's Ctrl-C from the child.
    pub fn prepare(command: &mut Command) {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP);
    }

    /// Kills a child if terrane dies first. Drop it once the child has ended.
    pub struct Tether {
        _job: win32job::Job,
    }

    impl Tether {
        pub fn new(child: &Child) -> io::Result<Self> {
            let mut limits = win32job::ExtendedLimitInfo::new();
            let job = win32job::Job::create_with_limit_info(limits.limit_kill_on_job_close())?;
            job.assign_process(child.as_raw_handle() as isize)?;
            Ok(Self { _job: job })
        }
    }

    pub async fn connect_unix(_: &Path) -> io::Result<tokio::net::TcpStream> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "unix sockets are not supported here"))
    }

    pub fn is_private_socket(_: &Path) -> bool {
        false
    }

    pub fn private_folder() -> io::Result<tempfile::TempDir> {
        tempfile::Builder::new().prefix("terrane").tempdir()
    }
}
