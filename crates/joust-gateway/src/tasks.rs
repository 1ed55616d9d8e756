//! The async runtime, and the tasks of one line, which end together.

use std::sync::Arc;

use joust_core::{Error, Result};
use tokio::runtime;
use tokio::sync::watch;

pub struct Runtime(Option<runtime::Runtime>);

impl Runtime {
    pub fn start() -> Result<Self> {
        // With two, one line's large request does not hold up the others.
        let mut builder = runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(2).thread_name("gateway").enable_all().build();
        let runtime = runtime.map_err(|error| {
            Error::machine(
                format!("cannot start the gateway: {error}"),
                "raise the limits on open files and threads",
            )
        })?;
        Ok(Self(Some(runtime)))
    }

    pub fn get(&self) -> &runtime::Runtime {
        self.0.as_ref().expect("only `drop` takes it")
    }
}

impl Drop for Runtime {
    /// An ordinary drop would wait for any name look-up that is stuck.
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

/// Closing or dropping this tells every task to end.
pub struct Tasks {
    closed: watch::Sender<bool>,
    pub runtime: Arc<Runtime>,
}

/// Each task holds one, and `Tasks::close` waits until none is left.
#[derive(Clone)]
pub struct Scope(watch::Receiver<bool>);

impl Tasks {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { closed: watch::Sender::new(false), runtime }
    }

    pub fn scope(&self) -> Scope {
        Scope(self.closed.subscribe())
    }

    pub fn close(&self) {
        self.closed.send_replace(true);
        self.runtime.get().block_on(self.closed.closed());
    }
}

impl Scope {
    pub fn is_closed(&self) -> bool {
        *self.0.borrow()
    }

    /// `None` if the line closed first.
    pub async fn until_closed<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut closed = self.0.clone();
        tokio::select! {
            biased;
            _ = closed.wait_for(|&closed| closed) => None,
            result = work => Some(result),
        }
    }

    /// Runs work that can simply be dropped when the line closes.
    pub fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        let scope = self.clone();
        tokio::spawn(async move { drop(scope.until_closed(work).await) });
    }
}
