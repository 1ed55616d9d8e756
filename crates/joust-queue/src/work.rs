//! A worker: it pulls a job whenever it has room, and keeps the job's lease while it runs.

use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use fs_err as fs;
use futures_util::StreamExt;
use futures_util::future::join_all;
use joust_core::{Digest, Error, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::connect::{AFTER_TROUBLE, Link};
use crate::wire::{self, BlobLocation, Job, JobResult, JobUpdate, Worker};
use crate::{Parcel, Queue};

const PULL: Duration = Duration::from_secs(2);
/// How long a job that is given back waits, in ms. Workers are served in turn, so with a fixed wait
/// the same job could come to the same worker for ever.
const DECLINED_FOR: std::ops::Range<u64> = 100..1000;

pub trait Handler: Send + Sync + 'static {
    /// Whether it already has this content, which is then left out of the parcel.
    fn has(&self, digest: &Digest) -> bool;

    /// An error gives the job back, for another worker.
    fn run(&self, job: Parcel) -> Result<Parcel>;
}

struct WorkerState {
    link: Link,
    own: Worker,
    handler: Box<dyn Handler>,
    /// Large inputs are kept here, by their digests.
    blobs: PathBuf,
    slots: Arc<Semaphore>,
    draining: AtomicBool,
}

impl Queue {
    /// Works until SIGTERM or SIGINT, and then finishes what it has begun. A second one ends it at once.
    pub fn work(
        self,
        own: Worker,
        blobs: PathBuf,
        handler: Box<dyn Handler>,
        ready: impl FnOnce(),
    ) -> Result<()> {
        fs::create_dir_all(&blobs)?;
        let slots = Arc::new(Semaphore::new(own.slots));
        let draining = AtomicBool::new(false);
        let working =
            Arc::new(WorkerState { link: self.link.clone(), own, handler, blobs, slots, draining });
        let worked = self.runtime.block_on(async {
            let mut terminate = signal(SignalKind::terminate())?;
let mut interrupt = signal(SignalKind::interrupt())?;
            let mut stop = async || tokio::select! { _ = terminate.recv() => (), _ = interrupt.recv() => () };
            let link = &working.link;
            let mut calls = link.client.subscribe(wire::ROLL_CALL).await.map_err(|error| link.failed(error))?;
            link.client.flush().await.map_err(|error| link.failed(error))?;
            let answering = working.clone();
            tokio::spawn(async move {
                while let Some(call) = calls.next().await {
                    answering.answer(call).await;
                }
            });
            ready();
            tokio::select! {
                _ = join_all(working.own.packs.iter().map(|pack| working.pull(pack))) => (),
                () = stop() => (),
            }
            working.draining.store(true, Ordering::Relaxed);
            tracing::info!(name: "draining", running = working.running());
            tokio::select! {
                _ = working.slots.acquire_many(working.own.slots as u32) => (),
                () = stop() => return Err(Error::machine("stopped with jobs unfinished", "other workers will take them")),
            }
            let _ = timeout(PULL, link.client.flush()).await;
            Ok(())
        });
        self.runtime.shutdown_background();
        worked
    }
}

impl WorkerState {
    fn running(&self) -> usize {
        self.own.slots - self.slots.available_permits()
    }

    async fn answer(&self, call: async_nats::Message) {
        let now = Worker {
            running: self.running(),
            draining: self.draining.load(Ordering::Relaxed),
            ..self.own.clone()
        };
        if let Some(inbox) = call.reply {
            let _ = self.link.client.publish(inbox, wire::bytes(&now).into()).await;
        }
    }

    async fn pull(self: &Arc<Self>, pack: &str) {
        loop {
            match self.link.consumer(pack, false).await {
                Ok(consumer) => while self.pull_one(&consumer).await.is_some() {},
                Err(_) => drop(self.link.restore().await),
            }
            sleep(AFTER_TROUBLE).await;
        }
    }

    /// `None` if the consumer may be gone. No slot is held meanwhile, so an idle pack starves no other.
    async fn pull_one(self: &Arc<Self>, consumer: &PullConsumer) -> Option<()> {
        drop(self.slots.acquire().await);
        let mut batch = consumer.batch().max_messages(1).expires(PULL).messages().await.ok()?;
        let Some(message) = timeout(PULL + AFTER_TROUBLE, batch.next()).await.ok()? else {
            return Some(());
        };
        let message = message.ok()?;
        let working = self.clone();
        match self.slots.clone().try_acquire_owned() {
            Ok(slot) => drop(tokio::spawn(async move {
                working.take(message).await;
                drop(slot);
            })),
            Err(_) => message.ack_with(AckKind::Nak(None)).await.ok()?,
        }
        Some(())
    }

    async fn take(self: Arc<Self>, message: Message) {
        let Ok(job) = serde_json::from_slice::<Job>(&message.payload) else {
            return drop(message.ack_with(AckKind::Term).await);
        };
        let id = job.id;
        let began = Instant::now();
        let every = Duration::from_secs(job.ack_seconds.clamp(1, 30)) / 4;
        let tell = async |news| {
            drop(self.link.client.publish(wire::news(&id), wire::bytes(&news).into()).await)
        };
        let keep_lease = async {
            loop {
                sleep(every).await;
                let _ = message.ack_with(AckKind::Progress).await;
            }
        };
        tell(JobUpdate::Took).await;
        let done = tokio::select! { done = self.finish(job) => done, never = keep_lease => never };
        let job = id.short();
        let seconds = began.elapsed().as_secs_f64();
        let ack = match done {
            Ok(()) => {
                tracing::info!(name: "job", outcome = "done", job, seconds);
                AckKind::Ack
            }
            Err(error) => {
                tracing::warn!(name: "job", outcome = "declined", job, seconds, why = error.with_fix());
                tell(JobUpdate::Declined { worker: self.own.name.clone(), error }).await;
                AckKind::Nak(Some(Duration::from_millis(fastrand::u64(DECLINED_FOR))))
            }
        };
        let _ = message.ack_with(ack).await;
    }

    async fn finish(self: &Arc<Self>, Job { id, body, blobs: carried, .. }: Job) -> Result<()> {
        let mut blobs = Vec::new();
        for blob in carried {
            match blob {
                BlobLocation::Inline(bytes) => blobs.push(bytes),
                BlobLocation::Stored(digest) if self.handler.has(&digest) => {}
                BlobLocation::Stored(digest) => blobs.push(self.input(digest).await?),
            }
        }
        let working = self.clone();
        let ran = spawn_blocking(move || working.handler.run(Parcel { body, blobs })).await;
        let parcel =
            ran.map_err(|_| Error::machine("joust has a bug", "see the worker's log"))??;
        // The work is paid for, so its result waits out a queue that is away.
        let began = Instant::now();
        loop {
            match self.report(id, &parcel).await {
                Err(_) if began.elapsed().as_secs() < self.link.settings.wait_seconds => {
                    sleep(AFTER_TROUBLE).await
                }
                reported => return reported,
            }
        }
    }

    async fn report(&self, id: Digest, Parcel { body, blobs }: &Parcel) -> Result<()> {
        let link = &self.link;
        let Worker { name, version, .. } = self.own.clone();
        let done = JobResult {
            id,
            version,
            worker: name,
            body: body.clone(),
            blobs: link.carry(blobs, false).await?,
        };
        let sent = link.context.publish(wire::result(&id), wire::bytes(&done).into()).await;
        async { sent?.await }.await.map(drop).map_err(|error| link.failed(error))
    }

    async fn input(&self, digest: Digest) -> Result<Vec<u8>> {
        let file = self.blobs.join(digest.to_string());
        if let Some(kept) = fs::read(&file).ok().filter(|kept| Digest::of(kept) == digest) {
            return Ok(kept);
        }
        let bytes = self.link.fetch(&digest).await?;
        // The cache may have been deleted.
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.blobs)?;
        let mut draft = tempfile::NamedTempFile::new_in(&self.blobs)?;
        draft.write_all(&bytes)?;
        draft.persist(file).map_err(|failed| failed.error)?;
        Ok(bytes)
    }
}
