//! Windows, and Wine.

use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::time::Duration;

use windows_sys::Win32::Foundation::{FILETIME, GENERIC_WRITE, INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Media::timeBeginPeriod;
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::Storage::FileSystem::{CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL};
use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, SetConsoleMode,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};
use windows_sys::core::{PCWSTR, w};

/// An access list that inherits nothing (`P`), and gives full access (`FA`) to the file's owner (`OW`), the system
/// (`SY`) and the administrators (`BA`).
const PRIVATE_ACCESS: PCWSTR = w!("D:P(A;;FA;;;OW)(A;;FA;;;SY)(A;;FA;;;BA)");

/// Asks for timers of 1 ms, because the default of 15.6 ms is a large part of a tick. Also has the console obey the
/// escape codes of the log and the status line.
pub fn prepare_process() {
    // SAFETY: the call takes only a number, and its effect ends with the process.
    unsafe { timeBeginPeriod(1) };
    let (console, mut mode) = (io::stderr().as_raw_handle(), 0);
    // SAFETY: `mode` is writable, and both calls fail harmlessly on a handle that is not a console.
    unsafe {
        if GetConsoleMode(console, &mut mode) != 0 {
            SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        }
    }
}

/// The CPU time that this process has used, on all its threads. Windows counts in steps of about 16 ms.
pub fn cpu_time() -> Duration {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle of the current process is always valid, and the four times are writable.
    unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut exited, &mut kernel, &mut user) };
    let nanoseconds =
        |time: FILETIME| (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100;
    Duration::from_nanos(nanoseconds(kernel) + nanoseconds(user))
}

pub fn host_name() -> Option<String> {
    std::env::var("COMPUTERNAME").ok()
}

/// Creates a directory for private files, with its parents. The directory's access list does not matter, because
/// Windows checks only the list of the file that is opened.
pub fn create_key_directory(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Creates a new file that other users can at no time read.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    let name: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut security =
        SECURITY_ATTRIBUTES { nLength: size_of::<SECURITY_ATTRIBUTES>() as u32, ..Default::default() };
    // SAFETY: the text ends in a zero, and the descriptor's pointer is writable.
    let is_parsed = unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            PRIVATE_ACCESS,
            SDDL_REVISION_1,
            &mut security.lpSecurityDescriptor,
            null_mut(),
        ) != 0
    };
    if !is_parsed {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: `name` ends in a zero, and `security` holds a valid descriptor.
    let handle = unsafe {
        CreateFileW(name.as_ptr(), GENERIC_WRITE, 0, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, null_mut())
    };
    let file = if handle == INVALID_HANDLE_VALUE {
        Err(io::Error::last_os_error())
    } else {
        // SAFETY: the handle is open, and nothing else owns the handle.
        Ok(unsafe { File::from_raw_handle(handle) })
    };
    // SAFETY: Windows allocated the descriptor with `LocalAlloc`, and the descriptor is not used again.
    unsafe { LocalFree(security.lpSecurityDescriptor) };
    file
}

/// Creates a new file that inherits its directory's access list.
pub fn create_public_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}
