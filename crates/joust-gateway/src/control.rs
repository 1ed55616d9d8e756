//! The control: a fixed request that no agent has a hand in. If it fails, no agent is to blame.

use std::sync::Arc;
use std::time::{Duration, Instant};

use joust_core::Result;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout_at};

use crate::Purse;
use crate::fault::{Fault, Kind};
use crate::provider::{Answer, Provider};
use crate::purse::Bill;
use crate::request::Request;

const REQUEST: &str = r#"{"max_tokens": 16, "messages": [
    {"role": "user", "content": "This is joust's control request. Reply with one word."}]}"#;

const IMAGE: &str = "A photo of an apple on a table, for joust's control request.";

/// One stray fault should not void a trial.
const RETRIES: u32 = 2;
const USUAL_LIMIT: Duration = Duration::from_secs(60);
/// Shorter, because the engine is waiting.
const CLOSING_LIMIT: Duration = Duration::from_secs(15);

pub struct Control {
    pub provider: Arc<Provider>,
    purse: Option<Arc<Purse>>,
    /// When the last run began, and its result.
    last: Mutex<Option<(Instant, Result<()>)>>,
}

impl Control {
    pub fn new(provider: Arc<Provider>, purse: Option<Arc<Purse>>) -> Self {
        Self { provider, purse, last: Mutex::new(None) }
    }

    /// Calls that fail together share a run, if it began after they failed. A failure is final.
    pub async fn run(&self) -> Result<()> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if let Some((began, result)) = &*last
            && (*began > asked || result.is_err())
        {
            return result.clone();
        }
        let began = Instant::now();
        let result = self.run_within(USUAL_LIMIT).await;
        *last = Some((began, result.clone()));
        result
    }

    pub async fn run_at_close(&self) -> Result<()> {
        self.run_within(CLOSING_LIMIT).await
    }

    async fn run_within(&self, limit: Duration) -> Result<()> {
        let provider = &self.provider;
        // An image can take longer than either limit.
        let limit =
            provider.paints().map_or(limit.min(provider.patience()), |_| provider.patience());
        let mut deadline = Instant::now() + limit;
        let request = match provider.paints() {
            Some(model) => Request::image(model, IMAGE.to_owned(), 0),
            None => Request::rebuild(REQUEST.as_bytes(), &provider.model)
                .unwrap_or_else(|misfit| unreachable!("the control is allowed, yet {misfit}")),
        };
        let demand = request.demand(request.max_tokens, &provider.model);
        let request = request.whole(request.max_tokens, 0);
        let mut faults = 0;
        loop {
            let asked = Instant::now();
            let bill = match &self.purse {
                Some(purse) => Some(purse.open_control_bill(demand.clone()).await?),
                None => None,
            };
            deadline += asked.elapsed();
            let fault = match timeout_at(deadline.into(), provider.ask(&request, false)).await {
                Ok(Ok(answer)) => {
                    if let (Answer::Whole(completion), Some(bill)) = (answer, bill) {
                        completion.reported().unwrap_or_default().pay(bill);
                    }
                    return Ok(());
                }
                Ok(Err(fault)) => fault,
                Err(_) => Fault::silence(limit),
            };
            bill.filter(|_| !fault.may_be_billed).into_iter().for_each(Bill::waive);
            faults += 1;
            let (Kind::Transient { retry_after } | Kind::Crowded { retry_after }) = fault.kind
            else {
                return Err(provider.outage(&fault));
            };
            let wait = provider.backoff(faults, retry_after);
            if faults > RETRIES.min(provider.model.retries) || Instant::now() + wait >= deadline {
                return Err(provider.outage(&fault));
            }
            sleep(wait).await;
        }
    }
}
