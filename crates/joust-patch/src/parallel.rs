//! Does the same work on several items at once.

use std::sync::Mutex;
use std::thread;

/// Gives the results in order.
pub fn map<T: Sync, R: Send>(jobs: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    let waiting = Mutex::new(items.iter().zip(&mut results));
    let next = || waiting.lock().expect("no work is done under the lock").next();
    thread::scope(|scope| {
        for _ in 0..jobs.min(items.len()) {
            scope.spawn(|| {
                while let Some((item, result)) = next() {
                    *result = Some(work(item));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}
