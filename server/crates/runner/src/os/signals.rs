//! Signals: receiving them as events, and their names.

use std::{
    io,
    mem::{self, MaybeUninit},
    os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd},
    ptr,
};

use libc::{c_int, signalfd_siginfo, sigset_t};
pub use rustix::process::Signal;

use super::check;

const ASK_TO_END: [c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];
/// Besides: `SIGXFSZ`, so that a limit on file size gives an error as a full disk does.
const OTHERS: [c_int; 2] = [libc::SIGCHLD, libc::SIGXFSZ];

/// Becomes readable when a child has changed or this process is asked to end.
pub struct Signals(OwnedFd);

impl Signals {
    /// For a process with one thread.
    pub fn take_over() -> io::Result<Self> {
        let mut set = filled_set(0);
        // SAFETY: `set` is initialised, the signal numbers are valid, and no handler is installed. The new descriptor
        // has no other owner.
        unsafe {
            for signal in ASK_TO_END.into_iter().chain(OTHERS) {
                libc::sigaddset(&mut set, signal);
            }
            // If it was inherited as ignored, the kernel would throw the children's results away.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            check(libc::sigprocmask(libc::SIG_SETMASK, &set, ptr::null_mut()))?;
            let fd = check(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self(OwnedFd::from_raw_fd(fd)))
        }
    }

    /// Takes the pending signals, and says whether one asks this process to end.
    pub fn asked_to_end(&self) -> bool {
        const SIZE: usize = size_of::<signalfd_siginfo>();
        let mut buffer = [0; SIZE * (ASK_TO_END.len() + OTHERS.len())];
        let count = rustix::io::read(&self.0, &mut buffer).unwrap_or(0);
        let is = |record: &[u8], signal: c_int| {
            record[mem::offset_of!(signalfd_siginfo, ssi_signo)..].starts_with(&signal.to_ne_bytes())
        };
        buffer[..count].chunks(SIZE).any(|record| ASK_TO_END.iter().any(|&signal| is(record, signal)))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// With 0, no signal; with 0xff, all. `sigfillset` would leave out the C library's own two, which `posix_spawn` then
/// hands on as ignored.
pub(super) fn filled_set(byte: u8) -> sigset_t {
    let mut set = MaybeUninit::<sigset_t>::uninit();
    // SAFETY: a signal set is an array of bits, for which every pattern is valid.
    unsafe {
        set.as_mut_ptr().write_bytes(byte, 1);
        set.assume_init()
    }
}

/// Names the signals that usually end a process.
pub fn signal_name(signal: i32) -> Option<&'static str> {
    macro_rules! among {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    among!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM
        SIGTERM SIGXCPU SIGXFSZ SIGSYS)
}
