//! Does tasks on several threads, and gives their results in order.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

/// More threads than this would only hold more memory.
const MOST_THREADS: usize = 256;

struct InOrder<R> {
    /// For each task that was taken, in their order, where its result will arrive.
    results: Option<Receiver<Receiver<R>>>,
    workers: Vec<JoinHandle<()>>,
}

impl<R> InOrder<R> {
    /// A worker stops once nobody waits for its next result. Its panic is the caller's.
    fn stop(&mut self) {
        self.results = None;
        let panic = self.workers.drain(..).map(|worker| worker.join().err()).fold(None, Option::or);
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            std::panic::resume_unwind(panic);
        }
    }
}

impl<R> Iterator for InOrder<R> {
    type Item = R;

    fn next(&mut self) -> Option<R> {
        let result = self.results.as_ref()?.recv().and_then(|result| result.recv());
        result.inspect_err(|_| self.stop()).ok()
    }
}

impl<R> Drop for InOrder<R> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Only a few results wait for the caller, so memory does not follow the number of tasks.
pub(super) fn in_order<T: 'static, R: Send + 'static>(
    tasks: impl Iterator<Item = T> + Send + 'static,
    threads: usize,
    work: fn(T) -> R,
) -> impl Iterator<Item = R> + Send {
    let threads = threads.min(MOST_THREADS);
    let (queue, results) = sync_channel(threads + 1);
    let shared = Arc::new(Mutex::new((tasks, queue)));
    let worker = |_| {
        let shared = shared.clone();
        let take = move || {
            let (tasks, queue) = &mut *shared.lock().ok()?;
            let (task, (sender, receiver)) = (tasks.next()?, sync_channel(1));
            queue.send(receiver).ok().map(|()| (task, sender))
        };
        std::thread::spawn(move || std::iter::from_fn(take).for_each(|(task, sender)| _ = sender.send(work(task))))
    };
    InOrder { results: Some(results), workers: (0..threads).map(worker).collect() }
}
