//! The system calls that the standard library lacks.

use std::ffi::CStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// A lock on the open file survives the closing of other descriptors of the same file, such as
/// the one `file("terraform.tfstate")` opens, and conflicts with the references' process locks.
#[cfg(target_os = "linux")]
const SET_LOCK: libc::c_int = libc::F_OFD_SETLK;
#[cfg(not(target_os = "linux"))]
const SET_LOCK: libc::c_int = libc::F_SETLK;

/// Takes the write lock on the whole file; false if someone holds it.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match set_lock(file, libc::F_WRLCK as _) {
        Ok(()) => Ok(true),
        Err(e) if matches!(e.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        Err(error) => Err(error),
    }
}

pub fn unlock(file: &File) -> io::Result<()> {
    set_lock(file, libc::F_UNLCK as _)
}

fn set_lock(file: &File, kind: libc::c_short) -> io::Result<()> {
    // SAFETY: `flock` is plain data, and all zeroes means the whole file.
    let mut range: libc::flock = unsafe { std::mem::zeroed() };
    range.l_type = kind;
    // SAFETY: the descriptor is open and `range` outlives the call.
    match unsafe { libc::fcntl(file.as_raw_fd(), SET_LOCK, &range) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Claims disk space for `length` bytes without changing the file, so that a full disk shows before
/// a write rather than in the middle of it. File systems that can't do that just succeed.
#[cfg(target_os = "linux")]
pub fn reserve(file: &File, length: u64) -> io::Result<()> {
    let length = libc::off_t::try_from(length).map_err(io::Error::other)?;
    // SAFETY: the descriptor is open, and the call takes no pointers.
    if unsafe { libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, 0, length) } == 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    match error.raw_os_error() {
        Some(libc::ENOSPC | libc::EDQUOT | libc::EFBIG) => Err(error),
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub fn reserve(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// Whether `path` still leads to this open file.
pub fn is_at(file: &File, path: &Path) -> bool {
    let identity = |m: std::fs::Metadata| (m.dev(), m.ino());
    file.metadata().map(identity).is_ok_and(|open| path.metadata().map(identity).ok() == Some(open))
}

/// Creates or empties a file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// Writes a file that only its owner can read, and leaves an earlier one alone until it is complete.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension(format!("{}.draft", std::process::id()));
    let written = create_private(&draft).and_then(|file| {
        write_at(&file, bytes, 0)?;
        file.sync_data()?;
        std::fs::rename(&draft, path)
    });
    written.inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes the entry of a new file durable. Some file systems can't, and need not.
pub fn sync_parent(path: &Path) {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let _ = File::open(parent.unwrap_or(Path::new("."))).and_then(|folder| folder.sync_all());
}

/// `user@host`.
pub fn who() -> String {
    let mut buffer = [0u8; 256];
    // SAFETY: the buffer is writable for the length given; its last byte stays zero.
    unsafe { libc::gethostname(buffer.as_mut_ptr().cast(), buffer.len() - 1) };
    let host = CStr::from_bytes_until_nul(&buffer).unwrap_or_default();
    format!("{}@{}", user_name().unwrap_or_default(), host.to_string_lossy())
}

fn user_name() -> Option<String> {
    if let Some(name) = ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok()) {
        return Some(name);
    }
    // SAFETY: `getuid` takes nothing and cannot fail.
    let user = unsafe { libc::getuid() }.to_string();
    let users = std::fs::read_to_string("/etc/passwd").ok()?;
    let line = users.lines().find(|line| line.split(':').nth(2) == Some(&user))?;
    line.split(':').next().map(str::to_owned)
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
