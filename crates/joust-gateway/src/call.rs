//! Sees one admitted call through to its charge: attempts, retries and blame.

use std::{
    mem,
    sync::Arc,
    time::{Duration, Instant},
};

use hyper::StatusCode;
use joust_core::{Result, Usage};
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout};

use crate::{
    Exchange, Reply,
    account::Account,
    budget::Reservation,
    caller::{Caller, Ending},
    completion::Reported,
    control::Control,
    events::Events,
    fault::Kind,
    provider::Answer,
    purse::Bill,
    refusal::Refusal,
    request::Request,
    tasks::Scope,
};

/// An agent may exit on a message's last word, a moment before the event that counts its tokens.
const USAGE_GRACE: Duration = Duration::from_millis(250);

/// It outlives the agent's hanging up, so that the charge is what the provider reports.
pub struct Call {
    account: Arc<Account>,
    control: Arc<Control>,
    caller: Caller,
    reservation: Reservation,
    bill: Option<Bill>,
    request: Box<RawValue>,
    stream: bool,
    stage: Stage,
    faults: u32,
    last_fault: Option<String>,
}

/// How far a call has come, which decides its charge if the line closes.
enum Stage {
    Unsent,
    Asking,
    BackingOff,
    Relaying(Box<Events>, Vec<Box<RawValue>>),
    /// The reply is known, and the control is deciding whose fault it is.
    Judging(Charged),
}

type Charged = (Reply, Usage);

impl Call {
    pub fn new(
        account: Arc<Account>,
        control: Arc<Control>,
        caller: Caller,
        reservation: Reservation,
        request: &Request,
    ) -> Self {
        Self {
            account,
            control,
            caller,
            request: request.admitted(&reservation),
            reservation,
            bill: None,
            stream: request.stream,
            stage: Stage::Unsent,
            faults: 0,
            last_fault: None,
        }
    }

    pub async fn run(mut self, scope: Scope) {
        let outcome = match scope.until_closed(self.answer()).await {
            Some(outcome) => outcome.map(Some),
            None => Ok(self.cut_short().await),
        };
        let Self { account, caller, reservation, bill, request, faults: retries, .. } = self;
        let charged = outcome.unwrap_or_else(|error| {
            account.note_outage(error);
            None
        });
        let ending = match &charged {
            Some((reply, _)) => reply.into(),
            None => Ending::from(Refusal::outage()),
        };
        // Settle first, so that an agent that has its answer has also been charged for it.
        let exchange = charged.map(|(reply, usage)| Exchange { request, reply, usage, retries });
        bill.into_iter().for_each(|bill| bill.pay(exchange.as_ref()));
        account.settle(reservation, exchange);
        caller.finish(ending);
    }

    /// An error is an outage.
    async fn answer(&mut self) -> Result<Charged> {
        let (account, provider) = (self.account.clone(), self.control.provider.clone());
        if let Some(purse) = &account.purse {
            self.bill = Some(purse.open_bill(&account.clock).await?);
        }
        loop {
            if let Some(pace) = &provider.pace {
                let _excuse = account.clock.excuse(Instant::now());
                tokio::time::sleep_until(pace.book().into()).await;
            }
            let began = Instant::now();
            self.stage = Stage::Asking;
            let fault = match provider.ask(&self.request, self.stream).await {
                Ok(answer) => return self.accept(answer).await,
                Err(fault) => fault,
            };
            let retry_after = match fault.kind {
                Kind::Transient { retry_after } => retry_after,
                Kind::Key(_) => return Err(provider.outage(&fault)),
                Kind::Refused { status, body } => {
                    return self.judge(self.own_error(status, body), Instant::now()).await;
                }
            };

            let _excuse = account.clock.excuse(began);
            self.stage = Stage::BackingOff;
            self.faults += 1;
            if self.faults > provider.model.retries + 1 {
                // Charged, or an agent could buy time without end from a request that always fails.
                let message = format!("the provider fails on this request alone: {}", fault.what);
                let refusal = Refusal::provider(StatusCode::BAD_GATEWAY, message);
                return Ok(self.own_error(refusal.status, refusal.body()));
            }
            self.last_fault = Some(fault.what);
            if self.faults <= provider.model.retries {
                sleep(provider.backoff(self.faults, retry_after)).await;
            } else {
                // The provider may have only just recovered, so a good control earns one more try.
                self.control.run().await?;
            }
        }
    }

    async fn accept(&mut self, answer: Answer) -> Result<Charged> {
        if self.caller.gave_up() {
            self.note_missed_retry("hung up");
        }
        match answer {
            Answer::Whole(completion) => {
                let usage = self.charge(completion.reported().unwrap_or_default());
                Ok((Reply::Body(completion.text()), usage))
            }
            Answer::Stream(events) => {
                self.stage = Stage::Relaying(events, Vec::new());
                self.relay().await
            }
        }
    }

    async fn relay(&mut self) -> Result<Charged> {
        let patience = self.control.provider.patience();
        let Stage::Relaying(events, sent) = &mut self.stage else {
            unreachable!("a stream is open")
        };
        loop {
            let began = Instant::now();
            match events.next(patience).await {
                Ok(Some(event)) => {
                    let event = event.text();
                    self.caller.forward(&event);
                    sent.push(event);
                }
                Ok(None) => {
                    let (sent, reported) = (mem::take(sent), events.reported);
                    return Ok((Reply::Events(sent), self.charge(reported)));
                }
                Err(fault) => {
                    let what = format!("a stream broke after it had begun: {}", fault.what);
                    self.account.note_disturbance(what);
                    let sent = mem::take(sent);
                    return self.judge(self.unfinished(sent), began).await;
                }
            }
        }
    }

    /// A failure is charged to the agent only if the control works.
    async fn judge(&mut self, failure: Charged, lost_since: Instant) -> Result<Charged> {
        let _excuse = self.account.clock.excuse(lost_since);
        self.stage = Stage::Judging(failure.clone());
        self.control.run().await.map(|()| failure)
    }

    /// Settles a call that the line's closing interrupted.
    async fn cut_short(&mut self) -> Option<Charged> {
        if matches!(&self.stage, Stage::Relaying(events, _) if events.finished)
            && let Ok(Ok(charged)) = timeout(USAGE_GRACE, self.relay()).await
        {
            return Some(charged);
        }
        let charged = match mem::replace(&mut self.stage, Stage::Unsent) {
            Stage::Unsent => return None,
            Stage::Relaying(events, sent) if events.finished => {
                return Some((Reply::Events(sent), self.charge(events.reported)));
            }
            Stage::Relaying(_, sent) => Some(self.unfinished(sent)),
            Stage::Judging(failure) => Some(failure),
            Stage::Asking => {
                self.note_missed_retry("ended");
                Some(self.unfinished(Vec::new()))
            }
            Stage::BackingOff => {
                self.note_missed_retry("ended");
                None
            }
        };
        self.account.note_doubt(&self.control);
        charged
    }

    fn note_missed_retry(&self, how: &str) {
        if let Some(fault) = &self.last_fault {
            let what = format!("the agent {how} while the gateway was retrying ({fault})");
            self.account.note_disturbance(what);
        }
    }

    fn own_error(&self, status: StatusCode, body: Box<RawValue>) -> Charged {
        (Reply::Error { status: status.as_u16(), body }, Usage { calls: 1, ..Usage::default() })
    }

    fn unfinished(&self, sent: Vec<Box<RawValue>>) -> Charged {
        (Reply::Unfinished(sent), self.charge(Reported::default()))
    }

    fn charge(&self, reported: Reported) -> Usage {
        reported.charge(self.reservation.tokens, &self.control.provider.model)
    }
}
