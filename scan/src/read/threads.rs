//! Does tasks on several threads, and gives their results in order.

use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

/// More threads than this would only hold more memory.
const MOST_THREADS: usize = 256;

struct InOrder<R> {
    /// For each task that was taken, in their order, where its results will arrive. `None` ends those, so that a worker
    /// that panics is told from one that is done.
    results: Option<Receiver<Receiver<Option<R>>>>,
    current: Option<Receiver<Option<R>>>,
    workers: Vec<JoinHandle<()>>,
}

impl<R> InOrder<R> {
    /// A worker stops once nobody waits for its next result. Its panic is the caller's.
    fn stop(&mut self) {
        (self.results, self.current) = (None, None);
        let panic = self.workers.drain(..).map(|worker| worker.join().err()).fold(None, Option::or);
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            std::panic::resume_unwind(panic);
        }
    }
}

impl<R> Iterator for InOrder<R> {
    type Item = R;

    fn next(&mut self) -> Option<R> {
        loop {
            let task = self.current.take().or_else(|| self.results.as_ref()?.recv().ok());
            match task.as_ref().and_then(|task| task.recv().ok()) {
                Some(Some(result)) => {
                    self.current = task;
                    return Some(result);
                }
                Some(None) => {}
                None => {
                    self.stop();
                    return None;
                }
            }
        }
    }
}

impl<R> Drop for InOrder<R> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Only a few tasks are ahead of the caller, so memory does not follow their number. The first one's results are handed
/// over as they come, so that their memory is used again while it is in the cache.
pub(super) fn in_order<T: 'static, R: Send + 'static, Results: Iterator<Item = R> + 'static>(
    tasks: impl Iterator<Item = T> + Send + 'static,
    threads: usize,
    work: fn(T) -> Results,
) -> impl Iterator<Item = R> + Send {
    let threads = threads.min(MOST_THREADS);
    let (queue, results) = sync_channel(threads);
    let shared = Arc::new(Mutex::new((tasks, queue)));
    let worker = |_| {
        let shared = shared.clone();
        let take = move || {
            let (tasks, queue) = &mut *shared.lock().ok()?;
            let (task, (sender, receiver)) = (tasks.next()?, channel());
            queue.send(receiver).ok().map(|()| (task, sender))
        };
        let run = move |(task, sender): (T, Sender<Option<R>>)| {
            let _ = work(task).map(Some).chain([None]).try_for_each(|result| sender.send(result));
        };
        std::thread::spawn(move || std::iter::from_fn(take).for_each(run))
    };
    InOrder { results: Some(results), current: None, workers: (0..threads).map(worker).collect() }
}
