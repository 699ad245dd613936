//! Child processes that neither die early nor outlive terrane, and facts about other processes.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

/// Keeps the console's Ctrl-C from the child.
pub fn shield(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// The system ends a job when its last handle closes.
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

pub fn heap_bytes(_: u32) -> Option<u64> {
    None
}

pub fn process_scope() -> String {
    "host/".into()
}

pub fn process_lives(id: u32) -> bool {
    // SAFETY: the call takes no pointers, and returns null or a handle that nothing else owns.
    let opened = unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, id)) };
    match OwnedHandle::try_from(opened) {
        // SAFETY: the handle is open.
        Ok(process) => {
            (unsafe { WaitForSingleObject(process.as_raw_handle(), 0) }) != WAIT_OBJECT_0
        }
        // Any other refusal, such as for another user's process, shows that there is one.
        Err(_) => io::Error::last_os_error().raw_os_error() != Some(ERROR_INVALID_PARAMETER as i32),
    }
}
