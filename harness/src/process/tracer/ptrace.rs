//! The system calls with which a keeper follows its descendants. They need no privilege.

use rustix::process::Pid;
use std::ffi::{c_long, c_void};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// The longest path that the system takes.
const MOST_PATH_BYTES: usize = 4096;
/// Reads of another process's memory end at multiples of this, since the next page may not be mapped.
const READ_BYTES: u64 = 256;

/// Why a thread has stopped, or that it is gone.
pub(super) enum Event {
    /// With its wait status.
    Ended(i32),
    /// It is about to make a system call of the filter's: its number and its arguments.
    Call(c_long, [u64; 6]),
    /// It has started this thread or process.
    Birth(Pid),
    Exec,
    /// It was to get this signal.
    Signal(i32),
}

fn request(request: libc::c_uint, thread: Pid, address: usize, data: usize) -> c_long {
    // SAFETY: each caller passes either plain numbers, or the address of as many bytes as its request writes.
    unsafe { libc::ptrace(request as _, thread.as_raw_pid(), address as *mut c_void, data as *mut c_void) }
}

/// A seccomp program that stops a thread at each of these calls, and lets all others through at full speed.
fn filter(calls: &[c_long]) -> Vec<libc::sock_filter> {
    let instruction = |code: u32, k: u32, jt: usize| libc::sock_filter { code: code as u16, jt: jt as u8, jf: 0, k };
    // The first word of a call's description is its number. A match jumps over the other tests and the "allow".
    let load = instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0);
    let tests = calls.iter().enumerate().map(|(place, &call)| {
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, call as u32, calls.len() - place)
    });
    let ends = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_TRACE].map(|end| instruction(libc::BPF_RET, end, 0));
    [load].into_iter().chain(tests).chain(ends).collect()
}

/// Makes the command's process stop at its first instruction, and from then on before each of these calls. It fails to
/// start where the system forbids that.
pub(super) fn stop_at<'c>(calls: &[c_long], command: &'c mut Command) -> &'c mut Command {
    let mut program = filter(calls);
    let prepare = move || {
        let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
        // SAFETY: the filter outlives the call that reads it, and the others take no pointer.
        let has_failed = unsafe {
            libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) != 0
        };
        if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) }
}

/// Asks for an event at each birth, `exec` and filtered call of this stopped process and its descendants.
pub(super) fn follow_family(first: Pid) {
    let births = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let options = births | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_EXITKILL;
    request(libc::PTRACE_SETOPTIONS as _, first, 0, options as usize);
}

pub(super) fn resume(thread: Pid, signal: i32) {
    request(libc::PTRACE_CONT as _, thread, 0, signal as usize);
}

fn call_of(thread: Pid) -> Event {
    /// `ptrace_syscall_info`, as a stop by the filter fills it.
    #[derive(Default)]
    #[repr(C)]
    struct Info {
        head: [u64; 3],
        number: u64,
        arguments: [u64; 6],
        data: u64,
    }
    const GET_SYSCALL_INFO: libc::c_uint = 0x420e;
    let mut info = Info { number: u64::MAX, ..Info::default() };
    request(GET_SYSCALL_INFO, thread, size_of::<Info>(), (&raw mut info).expose_provenance());
    Event::Call(info.number as c_long, info.arguments)
}

/// The next event of any descendant, or `None` once all are gone.
pub(super) fn next_event() -> Option<(Pid, Event)> {
    let mut status = 0;
    let thread = loop {
        // SAFETY: it writes only the status.
        match unsafe { libc::waitpid(-1, &mut status, libc::__WALL) } {
            -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
            -1 => return None,
            thread => break Pid::from_raw(thread)?,
        }
    };
    let event = match status >> 16 {
        _ if !libc::WIFSTOPPED(status) => Event::Ended(status),
        libc::PTRACE_EVENT_SECCOMP => call_of(thread),
        libc::PTRACE_EVENT_EXEC => Event::Exec,
        libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
            let mut child: libc::c_ulong = 0;
            request(libc::PTRACE_GETEVENTMSG as _, thread, 0, (&raw mut child).expose_provenance());
            Pid::from_raw(child as i32).map_or(Event::Signal(0), Event::Birth)
        }
        _ => Event::Signal(libc::WSTOPSIG(status)),
    };
    Some((thread, event))
}

/// Fills `bytes` from a stopped thread's memory, and says whether that worked.
pub(super) fn read_memory(thread: Pid, address: u64, bytes: &mut [u8]) -> bool {
    let here = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let there = libc::iovec { iov_base: address as *mut c_void, iov_len: bytes.len() };
    // SAFETY: it writes only `bytes`, and the other address is checked by the system.
    unsafe { libc::process_vm_readv(thread.as_raw_pid(), &here, 1, &there, 1, 0) == bytes.len() as isize }
}

/// The C string at `address`.
pub(super) fn read_path(thread: Pid, mut address: u64) -> Option<PathBuf> {
    let mut path = Vec::new();
    while path.len() < MOST_PATH_BYTES {
        let block = &mut [0; READ_BYTES as usize][..(READ_BYTES - address % READ_BYTES) as usize];
        read_memory(thread, address, block).then_some(())?;
        let end = block.iter().position(|&byte| byte == 0);
        path.extend(&block[..end.unwrap_or(block.len())]);
        if end.is_some() {
            return Some(std::ffi::OsString::from_vec(path).into());
        }
        address += block.len() as u64;
    }
    None
}

/// Makes a thread stop, with `SIGSTOP` as its event.
pub(super) fn interrupt(thread: Pid) {
    // SAFETY: it takes two numbers.
    unsafe { libc::syscall(libc::SYS_tkill, thread.as_raw_pid(), libc::SIGSTOP) };
}

/// The address of a stopped thread's next instruction, and whether it has just come back from the kernel.
pub(super) fn whereabouts(thread: Pid) -> Option<(u64, bool)> {
    // SAFETY: zeros are valid registers.
    let mut registers: libc::user_regs_struct = unsafe { std::mem::zeroed() };
    let mut place = libc::iovec { iov_base: (&raw mut registers).cast(), iov_len: size_of_val(&registers) };
    let kind = libc::NT_PRSTATUS as usize;
    (request(libc::PTRACE_GETREGSET as _, thread, kind, (&raw mut place).expose_provenance()) == 0).then_some(())?;
    #[cfg(target_arch = "x86_64")]
    {
        // The CPU sets this flag when an instruction is to start again: after a fault, or in the middle of a `rep`.
        const RESUME_FLAG: u64 = 1 << 16;
        const REP: u8 = 0xf3;
        let mut code = [0; 2];
        let is_rep = read_memory(thread, registers.rip, &mut code) && code[0] == REP && code[1] != 0x0f;
        let was_in_a_call = registers.orig_rax as i64 >= 0;
        Some((registers.rip, was_in_a_call || registers.eflags & RESUME_FLAG != 0 && !is_rep))
    }
    #[cfg(target_arch = "aarch64")]
    {
        const SYSTEM_CALL: u32 = 0xd400_0001;
        let mut code = [0; 4];
        Some((registers.pc, read_memory(thread, registers.pc - 4, &mut code) && code == SYSTEM_CALL.to_le_bytes()))
    }
}
