//! Makes calls last a set time. The runtime's own timers would add a millisecond or two to each.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

pub struct Delay {
    length: Duration,
    /// The calls that wait, in the order of their ends, since all are equally long.
    waiting: mpsc::Sender<(Instant, oneshot::Sender<()>)>,
}

impl Delay {
    pub fn new(length: Duration) -> Self {
        let (waiting, queue) = mpsc::channel::<(Instant, oneshot::Sender<()>)>();
        thread::spawn(move || {
            for (end, waiter) in queue {
                thread::sleep(end.saturating_duration_since(Instant::now()));
                let _ = waiter.send(());
            }
        });
        Self { length, waiting }
    }

    /// Does `work` at once, and gives its result no sooner than the delay's length from now.
    pub async fn around<T>(&self, work: impl Future<Output = T>) -> T {
        let (waiter, over) = oneshot::channel();
        let _ = self.waiting.send((Instant::now() + self.length, waiter));
        let result = work.await;
        let _ = over.await;
        result
    }
}
