//! Sees whether a kernel's set-up uses its input, by giving it one on pages that fault when they are touched.
//!
//! The fault is noted and the pages are opened, so the kernel goes on unaware. The pages stay armed for as long as the
//! state lives: a set-up may also keep a pointer for a later call, or for a thread.

use super::case::{CaseInC, RawCase};
use super::custom::{Call, CustomKernel, State};
use crate::Case;
use memmap2::MmapMut;
use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;
/// The most states that are watched at once.
pub(crate) const MOST_WIRES: usize = 3;

/// The first address of each armed range, and its length.
static WIRES: [[AtomicUsize; 2]; MOST_WIRES] = [const { [AtomicUsize::new(0), AtomicUsize::new(0)] }; _];
static ALARM: OnceLock<Alarm> = OnceLock::new();

struct Alarm {
    /// It lies in shared memory, so that a child of the kernel can ring it too.
    has_rung: &'static AtomicBool,
    earlier_handler: libc::sigaction,
}

fn protect(start: usize, len: usize, access: c_int) {
    // SAFETY: each caller passes whole pages of a wire's own mapping, to which this program holds no reference.
    unsafe { libc::mprotect(std::ptr::without_provenance_mut(start), len, access) };
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(alarm) = ALARM.get() else { return };
    // SAFETY: the system passes the fault's description.
    let address = unsafe { (*info).si_addr().addr() };
    let mut wires = WIRES.iter().map(|[start, len]| (start.load(SeqCst), len.load(SeqCst)));
    match wires.find(|&(start, len)| (start..start + len).contains(&address)) {
        // The first page holds the case from its seed on. The seed gives the input, and the rest only says where it is.
        Some((start, _)) if (size_of::<u64>()..PAGE).contains(&(address - start)) => {
            protect(start, PAGE, libc::PROT_READ | libc::PROT_WRITE);
        }
        Some((start, len)) => {
            alarm.has_rung.store(true, SeqCst);
            protect(start, len, libc::PROT_READ | libc::PROT_WRITE);
        }
        // SAFETY: it puts back the handler that was there, which gets the fault when the instruction runs again.
        None => _ = unsafe { libc::sigaction(signal, &alarm.earlier_handler, std::ptr::null_mut()) },
    }
}

fn alarm() -> &'static Alarm {
    ALARM.get_or_init(|| {
        // SAFETY: a fresh mapping is zeroed, which is `false`, and is never unmapped. Zeros are a valid `sigaction`, and
        // the handler makes only calls that a handler may.
        unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let shared = libc::mmap(std::ptr::null_mut(), 1, access, libc::MAP_SHARED | libc::MAP_ANONYMOUS, -1, 0);
            assert_ne!(shared, libc::MAP_FAILED, "mmap");
            let [mut action, mut earlier_handler]: [libc::sigaction; 2] = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGSEGV, &action, &mut earlier_handler);
            Alarm { has_rung: &*shared.cast(), earlier_handler }
        }
    })
}

/// Whether any set-up in this process has used its input, or kept a pointer that was used later.
pub(crate) fn has_tripped() -> bool {
    ALARM.get().is_some_and(|alarm| alarm.has_rung.load(SeqCst))
}

/// What a set-up is given.
pub(crate) struct Given<'a> {
    pub(crate) case: &'a Case,
    pub(crate) seed: u64,
    pub(crate) data: &'a [u8],
    pub(crate) input: &'a [u8],
    pub(crate) output_len: usize,
    /// Whether the output starts as a copy of the input.
    pub(crate) in_place: bool,
}

/// A state, with all that its set-up was given. The fields are dropped in this order.
pub(crate) struct Watched {
    pub(crate) state: State,
    _wire: Wire,
    _case: CaseInC<'static>,
    _pages: MmapMut,
}

struct Wire(&'static [AtomicUsize; 2]);

impl Drop for Wire {
    fn drop(&mut self) {
        self.0[1].store(0, SeqCst);
    }
}

impl Watched {
    /// At most [`MOST_WIRES`] may live at once.
    pub(crate) fn set_up(kernel: CustomKernel, given: &Given<'_>) -> Self {
        let rooms = [PAGE, PAGE, given.data.len(), given.input.len(), given.output_len + size_of::<usize>()]
            .map(|len| len.next_multiple_of(PAGE));
        let total = rooms.iter().sum();
        let mut pages = MmapMut::map_anon(total).unwrap_or_else(|_| lanebench_oracle::out_of_memory(total));
        let armed = pages.as_ptr().addr() + PAGE;
        let [head, data, input, output] = pages
            .get_disjoint_mut([
                0..2 * PAGE,
                2 * PAGE..2 * PAGE + rooms[2],
                2 * PAGE + rooms[2]..total - rooms[4],
                total - rooms[4]..total,
            ])
            .expect("they are apart");
        let (data, input) = (&mut data[..given.data.len()], &mut input[..given.input.len()]);
        let (output, written) = output.split_at_mut(rooms[4] - size_of::<usize>());
        let written: &mut usize = bytemuck::from_bytes_mut(written);
        data.copy_from_slice(given.data);
        input.copy_from_slice(given.input);
        output[..input.len() * usize::from(given.in_place)]
            .copy_from_slice(&input[..input.len() * usize::from(given.in_place)]);
        *written = given.output_len;
        let case = CaseInC::new(given.case, given.seed, &[]);
        let raw_case = head[PAGE - offset_of!(RawCase, seed)..].as_mut_ptr().cast::<RawCase>();
        let call = Call::new(&case, input, &mut output[..given.output_len], written).of(raw_case);
        let raw_call = head.as_mut_ptr().cast::<Call<'_>>();
        // SAFETY: both places are aligned, lie apart within `head`, and have room for their structures.
        unsafe {
            raw_case.write(RawCase { data: data.as_ptr(), data_len: data.len(), ..*case.raw() });
            raw_call.write(call);
        }
        alarm();
        let wire = WIRES.iter().find(|[_, len]| len.load(SeqCst) == 0).expect("few live at once");
        wire[0].store(armed, SeqCst);
        wire[1].store(total - PAGE, SeqCst);
        // A set-up may write an output that holds no input, as long as no call does so through its pointer.
        protect(armed, total - PAGE - if given.in_place { 0 } else { rooms[4] }, libc::PROT_NONE);
        // SAFETY: the call was written just now, on a page that stays open.
        let state = kernel.set_up(unsafe { &*raw_call });
        if !has_tripped() {
            protect(armed, total - PAGE, libc::PROT_NONE);
        }
        Self { state, _wire: Wire(wire), _case: case, _pages: pages }
    }
}

/// Does `work`, and says whether one of `files` was opened or read meanwhile.
pub(crate) fn uses_files<T>(files: &[std::path::PathBuf], work: impl FnOnce() -> T) -> (T, bool) {
    use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
    let watcher = (!files.is_empty()).then(|| init(CreateFlags::NONBLOCK).ok()).flatten();
    let is_watched = |file| {
        watcher.as_ref().is_some_and(|watcher| add_watch(watcher, file, WatchFlags::OPEN | WatchFlags::ACCESS).is_ok())
    };
    let is_blind = !files.iter().all(is_watched);
    let result = work();
    (result, is_blind || watcher.is_some_and(|watcher| rustix::io::read(watcher, &mut [0; 4096]).is_ok()))
}
