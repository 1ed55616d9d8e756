//! Sees one job through to its result.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use async_nats::Subscriber;
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use futures_util::StreamExt;
use joust_core::{Digest, Error, Result, text};
use tokio::time::sleep_until;

use crate::connect::{AFTER_TROUBLE, Link};
use crate::wire::{self, BlobLocation, Job, JobResult, JobUpdate, VERSION};
use crate::{Parcel, Queue};

/// A job that so many workers died on is not given to more.
const MOST_LOST: u32 = 5;
/// Nor, in a large fleet, is one that so many gave back.
const MOST_DECLINES: usize = 10;

pub struct FinishedJob<T> {
    pub result: T,
    pub worker: String,
    /// Runs that were begun, and whose results never came.
    pub lost: u32,
}

/// Reads a result, or says why it is not this job's.
type ResultParser<'a, T> = &'a dyn Fn(Parcel) -> Result<T, String>;

struct PendingJob<'a, T> {
    queue: &'a Queue,
    link: &'a Link,
    pack: &'a str,
    id: Digest,
    parcel: &'a Parcel,
    read: ResultParser<'a, T>,
    sent: u32,
    /// Since when no worker has been busy.
    idle: Option<Instant>,
    taken: u32,
    declined: HashMap<String, Error>,
    /// Whether a worker may have found an input missing.
    must_store_again: bool,
}

impl Queue {
    /// A job with the same `id` that an earlier process left is taken over, with any result that it
    /// has and that `still_stands`.
    pub fn run<T>(
        &self,
        (pack, id): (&str, Digest),
        parcel: &Parcel,
        read: ResultParser<T>,
        still_stands: impl Fn(&T) -> bool,
    ) -> Result<FinishedJob<T>> {
        self.given_up.get().cloned().map_or(Ok(()), Err)?;
        let link = &self.link;
        let mut waiting = PendingJob {
            queue: self,
            link,
            pack,
            id,
            parcel,
            read,
            sent: 0,
            idle: None,
            taken: 0,
            declined: HashMap::new(),
            must_store_again: false,
        };
        self.runtime.block_on(async {
            let listen = async |subject| {
                link.client.subscribe(subject).await.map_err(|error| link.failed(error))
            };
            let heard = [listen(wire::result(&id)).await?, listen(wire::news(&id)).await?];
            let earlier = waiting.stored().await.ok().flatten();
            let finished = match earlier {
                Some(earlier) if still_stands(&earlier.result) => Ok(earlier),
                earlier => {
                    if earlier.is_some() {
                        let _ = waiting.forget_result().await;
                    }
                    waiting.wait(heard).await
                }
            };
            // What is missed here expires.
            if self.given_up.get().is_none() {
                if finished.is_err() || waiting.sent > 1 {
                    waiting.cancel().await;
                }
                let _ = waiting.forget_result().await;
            }
            finished
        })
    }
}

impl<T> PendingJob<'_, T> {
    async fn wait(&mut self, [mut results, mut news]: [Subscriber; 2]) -> Result<FinishedJob<T>> {
        let settings = self.link.settings;
        let every = Duration::from_secs(settings.ack_seconds.min(settings.wait_seconds)) / 2;
        let mut due = Instant::now();
        let mut is_first = true;
        let mut troubled = None::<Instant>;
        loop {
            let went = tokio::select! {
                biased;
                Some(said) = news.next() => {
                    match serde_json::from_slice(&said.payload) {
                        Ok(JobUpdate::Took) => (self.taken, self.idle) = (self.taken + 1, None),
                        Ok(JobUpdate::Declined { worker, error }) => {
                            self.decline(worker, error);
                            due = Instant::now();
                        }
                        Err(_) => {}
                    }
                    continue;
                }
                Some(done) = results.next() => self.open(&done.payload).await,
                () = sleep_until(due.into()) => {
                    let tended = match std::mem::take(&mut is_first) {
                        true => self.send().await.map(|()| None),
                        false => self.tend().await,
                    };
                    due = Instant::now() + every;
                    tended
                }
            };
            match went {
                Ok(Some(finished)) => return Ok(finished),
                Ok(None) => troubled = None,
                Err(error)
                    if troubled.get_or_insert_with(Instant::now).elapsed().as_secs()
                        >= settings.wait_seconds =>
                {
                    return Err(self.queue.given_up.get_or_init(|| error).clone());
                }
                Err(_) => due = Instant::now() + AFTER_TROUBLE,
            }
            self.check_hope().await?;
        }
    }

    /// Makes up for whatever was lost: word of the result, the job, or the streams themselves.
    async fn tend(&mut self) -> Result<Option<FinishedJob<T>>> {
        let tended = async {
            match self.stored().await? {
                None => self.send().await.map(|()| None),
                finished => Ok(finished),
            }
        };
        match tended.await {
            Ok(None) => self.unstick().await.map(|()| None),
            Err(error) => {
                self.link.restore().await?;
                self.link.consumer(self.pack, true).await.and(Err(error))
            }
            finished => finished,
        }
    }

    /// A server that was killed can keep a job and yet never deliver it. If the workers stay idle for
    /// longer than a lease, the job is taken out, to be sent afresh.
    async fn unstick(&mut self) -> Result<()> {
        let is_idle = self.queue.able(self.pack).await?.iter().all(|worker| worker.running == 0);
        self.idle = is_idle.then(|| self.idle.unwrap_or_else(Instant::now));
        if self
            .idle
            .take_if(|since| since.elapsed().as_secs() > 2 * self.link.settings.ack_seconds)
            .is_some()
        {
            self.cancel().await;
        }
        Ok(())
    }

    /// Does nothing while the job is in the queue.
    async fn send(&mut self) -> Result<()> {
        let link = self.link;
        let again = std::mem::take(&mut self.must_store_again);
        let id = self.id;
        let ack_seconds = link.settings.ack_seconds;
        let body = self.parcel.body.clone();
        let job =
            Job { id, ack_seconds, body, blobs: link.carry(&self.parcel.blobs, again).await? };
        let message = PublishMessage::build()
            .payload(wire::bytes(&job).into())
            .expected_last_subject_sequence(0);
        let sent = link.context.send_publish(wire::job(self.pack, &id.to_string()), message).await;
        match async { sent?.await }.await {
            Err(error) if error.kind() != PublishErrorKind::WrongLastSequence => {
                Err(link.failed(error))
            }
            sent => {
                self.sent += u32::from(sent.is_ok());
                Ok(())
            }
        }
    }

    async fn stored(&mut self) -> Result<Option<FinishedJob<T>>> {
        match self.link.results.get_last_raw_message_by_subject(&wire::result(&self.id)).await {
            Ok(stored) => self.open(&stored.payload).await,
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(self.link.failed(error)),
        }
    }

    /// `None` if it is rejected, and so the job must run again.
    async fn open(&mut self, payload: &[u8]) -> Result<Option<FinishedJob<T>>> {
        let (worker, why) = match serde_json::from_slice::<JobResult>(payload) {
            Err(_) => ("a worker".to_owned(), "it is malformed".to_owned()),
            Ok(done) if done.version != VERSION => {
                (done.worker, format!("it is from version {}", done.version))
            }
            Ok(done) if done.id != self.id => (done.worker, "it is another job's".to_owned()),
            Ok(JobResult { worker, body, blobs, .. }) => {
                let read = match self.collect(blobs).await {
                    Ok(blobs) => (self.read)(Parcel { body, blobs }),
                    // If the queue is there, it is the content that is gone.
                    Err(error) => self.link.restore().await.map(|()| Err(error.message))?,
                };
                match read {
                    Ok(result) => {
                        return Ok(Some(FinishedJob {
                            result,
                            worker,
                            lost: self.taken.saturating_sub(1),
                        }));
                    }
                    Err(why) => (worker, why),
                }
            }
        };
        let why = format!("its result is rejected: {}", text::one_line(&why, 300));
        tracing::warn!(name: "rejected", worker, why);
        self.decline(worker, Error::machine(why, "check that worker"));
        self.forget_result().await.map(|()| None)
    }

    async fn collect(&self, carried: Vec<BlobLocation>) -> Result<Vec<Vec<u8>>> {
        let mut blobs = Vec::new();
        for blob in carried {
            blobs.push(match blob {
                BlobLocation::Inline(bytes) => bytes,
                BlobLocation::Stored(digest) => self.link.fetch(&digest).await?,
            });
        }
        Ok(blobs)
    }

    fn decline(&mut self, worker: String, error: Error) {
        self.taken = self.taken.saturating_sub(1);
        self.must_store_again = self.declined.insert(worker, error).is_none();
    }

    /// An error once every worker has given the job back, or too many have died on it.
    async fn check_hope(&self) -> Result<()> {
        if self.taken > MOST_LOST {
            let message = format!("{MOST_LOST} workers took one job, and each fell silent");
            return Err(Error::machine(
                message,
                "see their logs; it may need more memory than they have",
            ));
        }
        let Some((name, error)) = self.declined.iter().next() else { return Ok(()) };
        match self.queue.able(self.pack).await {
            Ok(able)
                if self.declined.len() >= MOST_DECLINES
                    || able.iter().all(|worker| self.declined.contains_key(&worker.name)) =>
            {
                let name = text::one_line(name, 100);
                Err(Error::machine(
                    format!("no worker can finish a job; on {name}, {error}"),
                    &error.fix,
                ))
            }
            _ => Ok(()),
        }
    }

    async fn forget_result(&self) -> Result<()> {
        let purged = self.link.results.purge().filter(wire::result(&self.id)).await;
        purged.map(drop).map_err(|error| self.link.failed(error))
    }

    /// Not by a purge, which makes NATS 2.9 forget to redeliver other jobs.
    async fn cancel(&self) {
        let subject = wire::job(self.pack, &self.id.to_string());
        if let Ok(job) = self.link.jobs.get_last_raw_message_by_subject(&subject).await {
            let _ = self.link.jobs.delete_message(job.sequence).await;
        }
    }
}
