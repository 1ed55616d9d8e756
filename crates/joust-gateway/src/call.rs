//! Sees one admitted call through to its charge: attempts, retries and blame.

use crate::dialect::Dialect;
use crate::shared::Question;
use crate::tape::Role;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use joust_core::{Digest, Result, Usage};
use serde_json::value::RawValue;
use tokio::time::{sleep, timeout, timeout_at};

use crate::account::Account;
use crate::budget::Reservation;
use crate::caller::{Caller, Ending};
use crate::completion::{Completion, ReportedUsage};
use crate::control::Control;
use crate::events::Events;
use crate::fault::{Fault, Kind};
use crate::price::Demand;
use crate::protocol::turn::Turn;
use crate::provider::Answer;
use crate::purse::Bill;
use crate::refusal::Refusal;
use crate::request::Request;
use crate::tasks::Scope;
use crate::{Exchange, Reply};

/// An agent may exit on a message's last word, a moment before the event that counts its tokens.
const USAGE_GRACE: Duration = Duration::from_millis(250);
/// Rate limits are counted by the minute, and OpenRouter can ask for a wait of two.
const LONGEST_CROWDING: Duration = Duration::from_secs(130);

/// It outlives the agent's hanging up, so that the charge is what the provider reports.
pub struct Call {
    account: Arc<Account>,
    control: Arc<Control>,
    scope: Scope,
    caller: Caller,
    reservation: Reservation,
    request: Box<RawValue>,
    /// The request with the signatures that it lacked, if it lacked any.
    signed: Option<Box<RawValue>>,
    demand: Demand,
    stream: bool,
    has_tools: bool,
    faults: u32,
    last_fault: Option<String>,
    /// In the present attempt, if its reply is shared.
    role: Option<Role>,
}

/// What an attempt is made with.
struct Permit {
    bill: Option<Bill>,
    dialect: Dialect,
    role: Option<Role>,
}

type ChargedReply = (Reply, Usage);

/// What follows an attempt.
enum NextAction {
    End(ChargedReply),
    Retry(Fault),
    /// The provider has turned out to want another dialect.
    Reword,
}

impl Call {
    pub fn new(
        (account, control, scope): (Arc<Account>, Arc<Control>, Scope),
        caller: Caller,
        reservation: Reservation,
        request: &Request,
    ) -> Self {
        let whole = reservation.applied_to(request);
        let signed = account.signatures().restore(&whole);
        let mut demand = request.demand(reservation.tokens, &control.provider.model);
        if let Some(signed) = &signed {
            demand.most.input += signed.get().len().saturating_sub(whole.get().len()) as f64;
        }
        Self {
            demand,
            request: whole,
            signed,
            has_tools: request.has_tools,
            account,
            control,
            scope,
            caller,
            reservation,
            stream: request.stream,
            faults: 0,
            last_fault: None,
            role: None,
        }
    }

    pub async fn run(mut self) {
        let outcome = self.answer().await;
        let Self { account, caller, reservation, request, faults: retries, .. } = self;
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
        account.settle(reservation, exchange);
        caller.finish(ending);
    }

    /// An error is an outage. There is no charge if the line closed between attempts.
    async fn answer(&mut self) -> Result<Option<ChargedReply>> {
        let account = self.account.clone();
        let provider = self.control.provider.clone();
        let retries = provider.model.retries;
        let mut crowded_since = None;
        loop {
            let Some(permit) = self.scope.until_closed(self.turn()).await else {
                return Ok(self.ended_unsent());
            };
            let began = Instant::now();
            let fault = match self.attempt(permit?, began).await? {
                NextAction::End(charged) => return Ok(Some(charged)),
                NextAction::Retry(fault) => fault,
                NextAction::Reword => continue,
            };
            let _excuse = account.clock.excuse(began);
            self.faults += 1;
            self.last_fault = Some(fault.what.clone());
            let backoff = provider.backoff(self.faults, fault.retry_after());
            let waited = if self.faults <= retries {
                self.scope.until_closed(sleep(backoff)).await
            } else if self.faults == retries + 1 {
                // The provider may have only just recovered, so a good control earns one more try.
                self.scope.until_closed(self.control.run()).await.transpose()?
            } else if !matches!(fault.kind, Kind::Crowded { .. }) {
                return Ok(Some(fails_alone(&fault)));
            } else if account.may_wait_out()
                && crowded_since.get_or_insert(began).elapsed() < LONGEST_CROWDING
            {
                // The control is small, so it can pass a limit on tokens that this call cannot.
                self.scope.until_closed(sleep(backoff.max(Duration::from_secs(1)))).await
            } else {
                account.note_crowded_out(&fault.what);
                return Ok(Some(fails_alone(&fault)));
            };
            if waited.is_none() {
                return Ok(self.ended_unsent());
            }
        }
    }

    /// Any wait here is the operator's doing, and is not charged to the agent's clock.
    async fn turn(&self) -> Result<Permit> {
        let provider = &self.control.provider;
        let excuse = || self.account.clock.excuse(Instant::now());
        let dialect = provider.dialect(self.has_tools);
        let mut role = None;
        if let Some(seat) = &self.account.seat {
            let request = Digest::of(self.sent().get());
            let question = Question {
                model: provider.model.name.clone(),
                request,
                dialect,
                stream: self.stream,
            };
            while !role.insert(seat.ask(&question)).is_leading {
                let _excuse = excuse();
                if let Some(following) = &role
                    && following.is_sent().await
                {
                    return Ok(Permit { bill: None, dialect, role });
                }
            }
        }
        if let Some(pace) = &provider.pace {
            let _excuse = excuse();
            tokio::time::sleep_until(pace.book().into()).await;
        }
        let bill = match &self.account.purse {
            Some(purse) => Some(purse.open_bill(self.demand.clone(), excuse).await?),
            None => None,
        };
        // Another call may have learned the provider's dialect meanwhile.
        let dialect = if role.is_some() { dialect } else { provider.dialect(self.has_tools) };
        Ok(Permit { bill, dialect, role })
    }

    fn sent(&self) -> &RawValue {
        self.signed.as_ref().unwrap_or(&self.request)
    }

    async fn attempt(
        &mut self,
        Permit { bill, dialect, role }: Permit,
        began: Instant,
    ) -> Result<NextAction> {
        self.role = role;
        let provider = self.control.provider.clone();
        let asked = provider.ask(self.sent(), dialect, self.stream, self.role.as_ref());
        let Some(answer) = self.outlasting(began, Duration::ZERO, asked).await else {
            self.note_missed_retry("ended");
            return self.abandon(bill, Vec::new()).await;
        };
        if answer.is_ok() && (self.caller.gave_up() || self.scope.is_closed()) {
            self.note_missed_retry("hung up");
        }
        let fault = match answer {
            Ok(Answer::Whole(completion)) => {
                self.follow(&mut Turn::default(), &completion, true);
                let usage = self.pay(bill, completion.reported().unwrap_or_default());
                let reply = match self.scope.is_closed() {
                    true => Reply::Unfinished(Vec::new()),
                    false => Reply::Body(completion.text()),
                };
                return Ok(NextAction::End((reply, usage)));
            }
            Ok(Answer::Stream(events)) => return self.relay(events, bill, began).await,
            Err(fault) => fault,
        };
        self.role.iter().for_each(Role::spoil);
        match fault.may_be_billed {
            true => self.forfeit(bill).await?,
            false => bill.into_iter().for_each(Bill::waive),
        }
        if provider.reworded(dialect, &fault).is_some() {
            let _excuse = self.account.clock.excuse(began);
            let learning = self.control.learn_dialect(self.has_tools);
            self.scope.until_closed(learning).await.transpose()?;
            if !provider.dialect(self.has_tools).words_as(dialect) {
                return Ok(NextAction::Reword);
            }
        }
        match fault.kind {
            Kind::Transient { .. } | Kind::Crowded { .. } => Ok(NextAction::Retry(fault)),
            Kind::Key(_) => Err(provider.outage(&fault)),
            Kind::Refused { status, body } => {
                self.judge(own_error(status, body), Instant::now()).await
            }
        }
    }

    async fn relay(
        &mut self,
        mut events: Box<Events>,
        bill: Option<Bill>,
        began: Instant,
    ) -> Result<NextAction> {
        let patience = self.control.provider.patience();
        let mut turn = Turn::default();
        let mut sent = Vec::new();
        let mut is_whole = true;
        loop {
            let waited_from = Instant::now();
            let was_finished = events.finished;
            let grace = if was_finished { USAGE_GRACE } else { Duration::ZERO };
            match self.outlasting(began, grace, events.next(patience)).await {
                // The agent never saw it, so it has no place in the recording.
                Some(Ok(Some(_))) if self.scope.is_closed() && !(was_finished && is_whole) => {
                    is_whole = false;
                }
                Some(Ok(Some(event))) => {
                    self.follow(&mut turn, &event, events.finished);
                    let event = event.text();
                    self.caller.forward(&event);
                    sent.push(event);
                }
                None if !was_finished => return self.abandon(bill, sent).await,
                None | Some(Ok(None)) => {
                    let usage = self.pay(bill, events.reported);
                    let reply = if is_whole { Reply::Events } else { Reply::Unfinished };
                    return Ok(NextAction::End((reply(sent), usage)));
                }
                Some(Err(fault)) => {
                    self.role.iter().for_each(Role::spoil);
                    let what = format!("a stream broke after it had begun: {}", fault.what);
                    self.account.note_disturbance(what);
                    self.forfeit(bill).await?;
                    return self.judge(self.unfinished(sent), waited_from).await;
                }
            }
        }
    }

    /// Keeps a turn's signatures before the agent can answer it.
    fn follow(&self, turn: &mut Turn, part: &Completion, is_finished: bool) {
        if self.has_tools {
            turn.add(part.value());
            if is_finished {
                self.account.signatures().keep(std::mem::take(turn));
            }
        }
    }

    /// Waits for the provider, and goes on waiting for a while once the line has closed.
    async fn outlasting<T>(
        &self,
        began: Instant,
        grace: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let mut work = pin!(work);
        if let Some(done) = self.scope.until_closed(&mut work).await {
            return Some(done);
        }
        let Some(limit) = self.account.lingering().filter(|_| grace.is_zero()) else {
            return timeout(grace, work).await.ok();
        };
        let done = timeout_at((began + limit).into(), work).await.ok();
        if done.is_none() {
            self.account.note_hang(limit);
        }
        done
    }

    /// A failure is charged to the agent only if the control works.
    async fn judge(&self, failure: ChargedReply, lost_since: Instant) -> Result<NextAction> {
        let _excuse = self.account.clock.excuse(lost_since);
        match self.scope.until_closed(self.control.run()).await {
            Some(result) => result?,
            None => self.account.note_doubt(&self.control),
        }
        Ok(NextAction::End(failure))
    }

    /// Ends an attempt that the line's closing interrupted.
    async fn abandon(&self, bill: Option<Bill>, sent: Vec<Box<RawValue>>) -> Result<NextAction> {
        self.account.note_doubt(&self.control);
        self.forfeit(bill).await?;
        Ok(NextAction::End(self.unfinished(sent)))
    }

    /// Leaves what was set aside charged. If no price is known yet, the control shows one.
    async fn forfeit(&self, bill: Option<Bill>) -> Result<()> {
        let Some(bill) = &bill else { return Ok(()) };
        // Once there is a price, the control would wait for the money that this bill holds.
        tokio::select! {
            biased;
            () = bill.priced() => Ok(()),
            checked = self.control.run() => checked,
        }
    }

    fn ended_unsent(&self) -> Option<ChargedReply> {
        if self.last_fault.is_some() {
            self.note_missed_retry("ended");
            self.account.note_doubt(&self.control);
        }
        None
    }

    fn note_missed_retry(&self, how: &str) {
        if let Some(fault) = &self.last_fault {
            let what = format!("the agent {how} while the gateway was retrying ({fault})");
            self.account.note_disturbance(what);
        }
    }

    fn unfinished(&self, sent: Vec<Box<RawValue>>) -> ChargedReply {
        (Reply::Unfinished(sent), self.pay(None, ReportedUsage::default()))
    }

    fn pay(&self, bill: Option<Bill>, reported: ReportedUsage) -> Usage {
        let usage = reported.charge(&self.demand, self.reservation.tokens);
        bill.into_iter().for_each(|bill| reported.pay(bill));
        let is_paid_for = self.role.as_ref().is_some_and(|role| !role.is_leading);
        Usage { cost_usd: usage.cost_usd.map(|usd| if is_paid_for { 0.0 } else { usd }), ..usage }
    }
}

fn own_error(status: StatusCode, body: Box<RawValue>) -> ChargedReply {
    (Reply::Error { status: status.as_u16(), body }, Usage { calls: 1, ..Usage::default() })
}

/// Charged, or an agent could buy time without end from a request that always fails.
fn fails_alone(fault: &Fault) -> ChargedReply {
    let message = format!("the provider fails on this request alone: {}", fault.what);
    let refusal = Refusal::provider(StatusCode::BAD_GATEWAY, message);
    own_error(refusal.status, refusal.body())
}
