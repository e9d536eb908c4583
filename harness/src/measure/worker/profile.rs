//! Counts a variant's events, and samples where its time goes.

use super::protocol::Profile;
use super::system::on_signal;
use lanebench_experiments::stopwatch::{Sampler, thread_time};
use lanebench_experiments::{Audit, Checked, Stopwatch};
use std::ffi::{CStr, c_int, c_void};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const SAMPLING_NS: f64 = 3e8;
const SAMPLING_PERIOD: Duration = Duration::from_micros(100);

static ADDRESSES: [AtomicUsize; 4096] = [const { AtomicUsize::new(0) }; _];
static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// Whether the code that runs now is the variant's.
static IS_TIMED: AtomicBool = AtomicBool::new(true);

fn count_events(sampler: &mut Sampler<'_>) -> Option<[f64; 4]> {
    use perf_event::events::Hardware::{BRANCH_INSTRUCTIONS, BRANCH_MISSES, CACHE_MISSES, INSTRUCTIONS};
    struct Counting(perf_event::Counter);
    impl Stopwatch for Counting {
        fn pause(&mut self) {
            let _ = self.0.disable();
        }

        fn resume(&mut self) {
            let _ = self.0.enable();
        }
    }
    // One at a time, so that none has to share a hardware register.
    let count = |event| {
        let mut counting = Counting(perf_event::Builder::new().kind(event).build().ok()?);
        counting.resume();
        let work = sampler.run(0, Audit::Nothing, &mut counting).ok()?.work;
        counting.pause();
        counting.0.read().ok().map(|events| events as f64 / work)
    };
    let counts: Option<Vec<f64>> =
        [INSTRUCTIONS, BRANCH_INSTRUCTIONS, BRANCH_MISSES, CACHE_MISSES].into_iter().map(count).collect();
    counts.filter(|counts| counts[0] > 0.0)?.try_into().ok()
}

struct Sampling;

impl Stopwatch for Sampling {
    fn pause(&mut self) {
        IS_TIMED.store(false, Relaxed);
    }

    fn resume(&mut self) {
        IS_TIMED.store(true, Relaxed);
    }
}

extern "C" fn note_address(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    if IS_TIMED.load(Relaxed)
        && let Some(place) = ADDRESSES.get(TAKEN.fetch_add(1, Relaxed))
    {
        // SAFETY: the system passes the interrupted thread's registers.
        let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
        #[cfg(target_arch = "x86_64")]
        place.store(registers.gregs[libc::REG_RIP as usize] as usize, Relaxed);
        #[cfg(target_arch = "aarch64")]
        place.store(registers.pc as usize, Relaxed);
    }
    let _ = context;
}

/// The file that holds the code at `address`, and the address within it.
pub(super) fn locate(address: usize) -> Option<(PathBuf, u64)> {
    // SAFETY: `dladdr` only fills the structure, whose name then lasts as long as the library.
    let (name, base) = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(std::ptr::without_provenance(address), &mut info) != 0)
            .then(|| (CStr::from_ptr(info.dli_fname), info.dli_fbase))?
    };
    Some((name.to_str().ok()?.into(), (address - base.addr()) as u64))
}

pub(super) fn profile(sampler: &mut Sampler<'_>) -> Checked<Profile> {
    sampler.run(0, Audit::Nothing, &mut ())?;
    let counters = count_events(sampler);
    let is_done = AtomicBool::new(false);
    TAKEN.store(0, Relaxed);
    // SAFETY: the handler only stores to atomics, and `pthread_self` takes nothing.
    let thread = unsafe {
        on_signal(libc::SIGPROF, note_address, libc::SA_RESTART);
        libc::pthread_self() as usize
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                std::thread::sleep(SAMPLING_PERIOD);
                // SAFETY: that thread waits for this one at the end of the scope.
                unsafe { libc::pthread_kill(thread as libc::pthread_t, libc::SIGPROF) };
            }
        });
        let until = thread_time() + SAMPLING_NS;
        while thread_time() < until && sampler.run(0, Audit::Nothing, &mut Sampling).is_ok() {}
        is_done.store(true, Relaxed);
    });
    let samples = ADDRESSES.iter().take(TAKEN.load(Relaxed)).filter_map(|address| locate(address.load(Relaxed)));
    Ok(Profile { counters, work: 1.0, samples: samples.collect(), ..Profile::default() })
}
