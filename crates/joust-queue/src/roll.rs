//! Who is at work.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use joust_core::{Error, Result, text};
use serde::Serialize;
use tokio::time::timeout;

use crate::Queue;
use crate::wire::{self, VERSION, Worker};

/// The roll call ends once no worker has answered for so long.
const QUIET: Duration = Duration::from_millis(150);
const FRESH: Duration = Duration::from_secs(1);

#[derive(Serialize)]
pub struct Census {
    /// Waiting or running.
    pub jobs: u64,
    pub workers: Vec<Worker>,
}

impl Queue {
    pub fn census(&self) -> Result<Census> {
        self.runtime.block_on(async {
            let info = self.link.jobs.get_info().await.map_err(|error| self.link.failed(error))?;
            Ok(Census { jobs: info.state.messages, workers: self.workers().await? })
        })
    }

    /// Readies the queue for a pack's jobs, and waits for a worker. Says how many can run at once.
    pub fn open_for(&self, pack: &str) -> Result<usize> {
        self.runtime.block_on(async {
            self.link.consumer(pack, true).await?;
            let began = Instant::now();
            loop {
                match self.able(pack).await {
                    Ok(able) => return Ok(able.iter().map(|worker| worker.slots).sum()),
                    Err(error) if began.elapsed().as_secs() >= self.link.settings.wait_seconds => {
                        return Err(error);
                    }
                    Err(_) => tokio::time::sleep(FRESH / 4).await,
                }
            }
        })
    }

    /// It is an error for there to be none.
    pub(crate) async fn able(&self, pack: &str) -> Result<Vec<Worker>> {
        let (able, others): (Vec<_>, Vec<_>) =
            self.workers().await?.into_iter().partition(|worker| {
                worker.version == VERSION && worker.packs.iter().any(|own| own == pack)
            });
        let why = match others.first() {
            _ if !able.is_empty() => return Ok(able),
            None => "none is connected".to_owned(),
            Some(other) if other.version == VERSION => format!("{} takes other packs", other.name),
            Some(other) => format!(
                "{} is refused, as it is version {}, and this is {VERSION}",
                other.name, other.version
            ),
        };
        Err(Error::machine(
            format!("no worker can take `{pack}` jobs: {}", text::one_line(&why, 300)),
            format!("start this release's `joust worker --queue {}`", self.link.url),
        ))
    }

    /// Jobs that wait together share one roll call.
    async fn workers(&self) -> Result<Vec<Worker>> {
        let link = &self.link;
        let mut last = self.roll.lock().await;
        if let Some((_, workers)) = last.as_ref().filter(|(at, _)| at.elapsed() < FRESH) {
            return Ok(workers.clone());
        }
        let inbox = link.client.new_inbox();
        let mut answers =
            link.client.subscribe(inbox.clone()).await.map_err(|error| link.failed(error))?;
        let asked =
            link.client.publish_with_reply(wire::ROLL_CALL, inbox, Default::default()).await;
        asked.map_err(|error| link.failed(error))?;
        // On a slow link, the first answer takes at least as long as this.
        let began = Instant::now();
        link.jobs.get_info().await.map_err(|error| link.failed(error))?;
        let quiet = QUIET + 2 * began.elapsed();
        let mut workers = Vec::<Worker>::new();
        while let Ok(Some(answer)) = timeout(quiet, answers.next()).await {
            workers.extend(serde_json::from_slice(&answer.payload).ok());
        }
        workers.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(last.insert((Instant::now(), workers)).1.clone())
    }
}
