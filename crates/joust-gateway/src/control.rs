//! The control: a fixed request that no agent has a hand in. If it fails, no agent is to blame.

use std::sync::Arc;
use std::time::{Duration, Instant};

use joust_core::Result;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout_at};

use crate::dialect::Dialect;
use crate::fault::{Fault, Kind};
use crate::provider::{Answer, Provider};
use crate::purse::Bill;
use crate::request::Request;
use crate::{Purse, tool_loop};

const PROMPT: &str = "This is joust's control request. Reply with one word.";
const FEW_TOKENS: u64 = 16;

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

    /// Finds out how the provider wants a request with tools, or one without. A model may take no
    /// tools at all, so a refusal is no outage.
    pub async fn learn_dialect(&self, has_tools: bool) -> Result<()> {
        self.probe(USUAL_LIMIT, has_tools).await.map(drop)
    }

    async fn run_within(&self, limit: Duration) -> Result<()> {
        self.probe(limit, false).await?.map_err(|refusal| self.provider.outage(&refusal))
    }

    fn request(&self, has_tools: bool, dialect: Dialect) -> Request {
        if let Some(model) = self.provider.paints() {
            return Request::image(model, IMAGE.to_owned(), 0);
        }
        let mut request = match has_tools {
            true => tool_loop::first_turn(),
            false => json!({"messages": [{"role": "user", "content": PROMPT}]}),
        };
        request["max_tokens"] = (!dialect.needs_room).then_some(FEW_TOKENS).into();
        Request::rebuild(request.to_string().as_bytes(), &self.provider.model)
            .unwrap_or_else(|misfit| unreachable!("the control is allowed, yet {misfit}"))
    }

    /// The inner error is a refusal that no other wording mends.
    async fn probe(&self, limit: Duration, has_tools: bool) -> Result<Result<(), Fault>> {
        let provider = &self.provider;
        // An image can take longer than either limit.
        let limit =
            provider.paints().map_or(limit.min(provider.patience()), |_| provider.patience());
        let mut deadline = Instant::now() + limit;
        let mut dialect = provider.dialect(has_tools);
        let mut faults = 0;
        loop {
            let request = self.request(has_tools, dialect);
            let demand = request.demand(request.max_tokens, &provider.model);
            let request = request.whole(request.max_tokens, 0);
            let asked = Instant::now();
            let bill = match &self.purse {
                Some(purse) => Some(purse.open_control_bill(demand).await?),
                None => None,
            };
            deadline += asked.elapsed();
            let fault =
                match timeout_at(deadline.into(), provider.ask(&request, dialect, false, None))
                    .await
                {
                    Ok(Ok(answer)) => {
                        if let (Answer::Whole(completion), Some(bill)) = (answer, bill) {
                            completion.reported().unwrap_or_default().pay(bill);
                        }
                        provider.dialects.set(&provider.model, has_tools, dialect);
                        return Ok(Ok(()));
                    }
                    Ok(Err(fault)) => fault,
                    Err(_) => Fault::silence(limit),
                };
            bill.filter(|_| !fault.may_be_billed).into_iter().for_each(Bill::waive);
            if let Some(reworded) = provider.reworded(dialect, &fault) {
                dialect = reworded;
                continue;
            }
            faults += 1;
            let retry_after = match fault.kind {
                Kind::Transient { retry_after } | Kind::Crowded { retry_after } => retry_after,
                Kind::Refused { .. } => return Ok(Err(fault)),
                Kind::Key(_) => return Err(provider.outage(&fault)),
            };
            let wait = provider.backoff(faults, retry_after);
            if faults > RETRIES.min(provider.model.retries) || Instant::now() + wait >= deadline {
                return Err(provider.outage(&fault));
            }
            sleep(wait).await;
        }
    }
}
