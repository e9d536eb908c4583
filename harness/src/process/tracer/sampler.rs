//! Stops a family's running threads thousands of times a second, and notes where each was. That needs no hardware
//! counter and no privilege, and the program runs on the real CPU.

use super::super::family::Family;
use super::super::samples::{Counter, Place, Samples, Sampling, Stretch};
use super::super::tasks::schedule;
use super::ptrace::{self, Event};
use crate::files::FilePath;
use rustix::process::Pid;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The sleep between samples. It overruns by a varying amount, so the samples keep step with no loop.
const PERIOD: Duration = Duration::from_micros(120);

/// The files that a process has mapped, each range with the lowest address of its file.
#[derive(Default)]
struct Maps(Vec<(Range<u64>, FilePath, u64)>);

impl Maps {
    fn read(thread: Pid) -> Self {
        let text = fs::read(format!("/proc/{thread}/maps")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let mut starts: HashMap<&str, u64> = HashMap::new();
        let entries = text.lines().filter_map(|line| {
            let fields: Vec<&str> = line.splitn(6, ' ').collect();
            let (start, end) = fields[0].split_once('-')?;
            let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
            let name = fields.get(5)?.trim_start();
            let lowest = *starts.entry(name).or_insert(range.start);
            fields[1].contains('x').then(|| (range, Path::new(name).into(), lowest))
        });
        Self(entries.collect())
    }

    fn place(&self, address: u64) -> Option<Place> {
        let (_, file, lowest) = self.0.iter().find(|(range, ..)| range.contains(&address))?;
        Some(if file.as_os_str().is_empty() { Place::Unmapped } else { Place::Code(file.clone(), address - lowest) })
    }
}

#[derive(Default)]
struct Thread {
    maps: Maps,
    /// Its time on a core, up to its last sample.
    ran_ns: f64,
}

impl Counter {
    /// Plants it in a stopped thread's process, or takes the count that has gathered there.
    fn collect(&self, thread: Pid, maps: &Maps, next_instruction: u64) -> Option<u64> {
        let (.., lowest) = maps.0.iter().find(|(_, file, _)| *file == self.file)?;
        let memory = fs::File::options().read(true).write(true).open(format!("/proc/{thread}/mem")).ok()?;
        let (entry, jump) = &self.patches[1];
        let mut found = vec![0; jump.len()];
        memory.read_exact_at(&mut found, lowest + entry).ok()?;
        let mut count = [0; 8];
        memory.read_exact_at(&mut count, lowest + self.offset).ok()?;
        memory.write_all_at(&[0; 8], lowest + self.offset).ok()?;
        if found == *jump {
            return Some(u64::from_ne_bytes(count));
        }
        if !(lowest + entry..lowest + entry + jump.len() as u64).contains(&next_instruction) {
            self.patches.iter().try_for_each(|(offset, bytes)| memory.write_all_at(bytes, lowest + offset)).ok()?;
        }
        None
    }
}

impl Stretch {
    fn is_now(&self) -> bool {
        let bytes = fs::read(&self.file).unwrap_or_default();
        memchr::memmem::find_iter(&bytes, &self.mark).count() == self.times
    }
}

/// The letter for a thread's state: `R` if it runs or could, and `t` while it is stopped here.
fn state(thread: Pid) -> Option<u8> {
    let stat = fs::read(format!("/proc/{thread}/stat")).ok()?;
    stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2).copied()
}

/// Interrupts the threads that run until `is_done`, and returns the nanoseconds in which none did.
fn interrupt(threads: &Mutex<HashSet<Pid>>, is_done: &AtomicBool, is_wanted: &dyn Fn() -> bool) -> f64 {
    let mut waiting_ns = 0.0;
    while !is_done.load(Relaxed) {
        let started = Instant::now();
        std::thread::sleep(PERIOD);
        let known: Vec<Pid> = threads.lock().expect("no holder panics").iter().copied().collect();
        let states: Vec<(Pid, u8)> = known.into_iter().filter_map(|thread| Some((thread, state(thread)?))).collect();
        // A sleeping thread is left alone, since a signal would cut its sleep short.
        states.iter().filter(|(_, state)| *state == b'R').for_each(|(thread, _)| ptrace::interrupt(*thread));
        if !states.is_empty() && states.iter().all(|(_, state)| b"SD".contains(state)) && is_wanted() {
            waiting_ns += started.elapsed().as_nanos() as f64;
        }
    }
    waiting_ns
}

fn take_sample(pid: Pid, thread: &mut Thread, counter: Option<&Counter>) -> Option<Samples> {
    let (address, was_in_kernel) = ptrace::whereabouts(pid)?;
    let [ran_ns, _] = schedule(pid.as_raw_pid() as u32)?;
    if thread.maps.place(address).is_none() {
        thread.maps = Maps::read(pid);
    }
    let place = if was_in_kernel { Place::Kernel } else { thread.maps.place(address).unwrap_or(Place::Unmapped) };
    let nanoseconds = [(place, ran_ns - std::mem::replace(&mut thread.ran_ns, ran_ns))].into();
    let calls = counter.map_or(Some(0), |counter| counter.collect(pid, &thread.maps, address))?;
    Some(Samples { nanoseconds, calls })
}

/// Returns when the family's first process and all its descendants have ended.
pub(in super::super) fn sample(family: &Family, sampling: &Sampling) -> Samples {
    let is_wanted = || sampling.stretch.as_ref().is_none_or(Stretch::is_now);
    let (started, is_done) = (Mutex::new(HashSet::new()), AtomicBool::new(false));
    let known = || started.lock().expect("no holder panics");
    let mut threads: HashMap<Pid, Thread> = HashMap::new();
    let mut samples = Samples::default();
    std::thread::scope(|scope| {
        let timer = scope.spawn(|| interrupt(&started, &is_done, &is_wanted));
        while let Some((pid, event)) = ptrace::next_event() {
            let mut signal = 0;
            match event {
                Event::Ended(status) => {
                    known().remove(&pid);
                    threads.remove(&pid);
                    family.bury(pid, status);
                    continue;
                }
                // Each thread stops once at its birth.
                Event::Signal(_) if known().insert(pid) => ptrace::follow_family(pid),
                Event::Signal(libc::SIGSTOP) => {
                    let sample = take_sample(pid, threads.entry(pid).or_default(), sampling.counter.as_ref());
                    sample.filter(|_| is_wanted()).into_iter().for_each(|sample| samples.add(sample));
                }
                Event::Signal(received) => signal = received,
                Event::Exec => threads.entry(pid).or_default().maps = Maps::default(),
                Event::Birth(_) | Event::Call(..) => {}
            }
            ptrace::resume(pid, signal);
        }
        is_done.store(true, Relaxed);
        samples.nanoseconds.insert(Place::Waiting, timer.join().expect("it does not panic"));
    });
    samples
}
