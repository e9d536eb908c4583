//! Counts a variant's instructions exactly, with no hardware counter and whatever its instruction set.
//!
//! While the CPU's trap flag is set, it raises SIGTRAP after every instruction. The handler notes the address. That
//! takes microseconds for each instruction, so the input must be short.

use super::protocol::Profile;
use lanebench_experiments::Checked;
use lanebench_experiments::stopwatch::Sampler;

#[cfg(not(target_arch = "x86_64"))]
pub(super) fn step(_sampler: &mut Sampler<'_>, _items: usize) -> Checked<Profile> {
    Ok(Profile::default())
}

#[cfg(target_arch = "x86_64")]
pub(super) fn step(sampler: &mut Sampler<'_>, items: usize) -> Checked<Profile> {
    use lanebench_experiments::{Audit, Stopwatch};
    sampler.run(0, Audit::Nothing, &mut ())?;
    let mut trap = x86::Trap::install();
    trap.resume();
    let work = sampler.run(0, Audit::Nothing, &mut trap).map(|turn| turn.work);
    trap.pause();
    let items = work? * items as f64;
    let locate = |(address, count): (usize, usize)| {
        super::profile::locate(address).map(|(file, offset)| (file, offset, count as f64 / items))
    };
    Ok(Profile { executions: trap.counts().filter_map(locate).collect(), ..Profile::default() })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use crate::measure::worker::system::on_signal;
    use lanebench_experiments::Stopwatch;
    use std::ffi::{c_int, c_void};
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

    const TRAP_FLAG: i64 = 0x100;
    /// Past this many steps, which take some seconds, it gives up and counts nothing.
    const MOST_STEPS: usize = 2_000_000;
    const SLOTS: usize = 1 << 16;

    /// A hash table with linear probing, of addresses and their counts. A signal handler may not allocate.
    static TABLE: [[AtomicUsize; 2]; SLOTS] = [const { [AtomicUsize::new(0), AtomicUsize::new(0)] }; _];
    static STEPS: AtomicUsize = AtomicUsize::new(0);
    static LAST_ADDRESS: AtomicUsize = AtomicUsize::new(0);
    static IS_ON: AtomicBool = AtomicBool::new(false);

    fn count(address: usize) {
        // `rep movsb` traps once for each byte, and is one instruction.
        if LAST_ADDRESS.swap(address, Relaxed) != address {
            let is_its = |[known, _]: &&[AtomicUsize; 2]| [0, address].contains(&known.load(Relaxed));
            if let Some([known, count]) = (address..address + SLOTS).map(|place| &TABLE[place % SLOTS]).find(is_its) {
                known.store(address, Relaxed);
                count.fetch_add(1, Relaxed);
            }
        }
    }

    extern "C" fn on_trap(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the system passes the interrupted thread's registers, and restores them from there.
        let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
        if IS_ON.load(Relaxed) && STEPS.fetch_add(1, Relaxed) < MOST_STEPS {
            count(registers[libc::REG_RIP as usize] as usize);
            registers[libc::REG_EFL as usize] |= TRAP_FLAG;
        } else {
            registers[libc::REG_EFL as usize] &= !TRAP_FLAG;
        }
    }

    /// Steps through the stretches of a run that would be timed.
    pub(super) struct Trap(());

    impl Trap {
        pub(super) fn install() -> Self {
            TABLE.iter().flatten().chain([&STEPS]).for_each(|word| word.store(0, Relaxed));
            // SAFETY: the handler only uses atomics, and the registers that it is given.
            unsafe { on_signal(libc::SIGTRAP, on_trap, 0) };
            Self(())
        }

        /// Each address, and how often its instruction ran.
        pub(super) fn counts(&self) -> impl Iterator<Item = (usize, usize)> {
            let all = TABLE.iter().map(|[address, count]| (address.load(Relaxed), count.load(Relaxed)));
            all.filter(|&(_, count)| count > 0 && STEPS.load(Relaxed) < MOST_STEPS)
        }
    }

    impl Stopwatch for Trap {
        fn pause(&mut self) {
            IS_ON.store(false, Relaxed);
        }

        fn resume(&mut self) {
            IS_ON.store(true, Relaxed);
            // SAFETY: it only raises SIGTRAP, whose handler is installed, and which sets the trap flag.
            unsafe { std::arch::asm!("int3") };
        }
    }
}
