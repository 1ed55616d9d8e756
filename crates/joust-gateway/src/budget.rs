//! What a line may still spend.
//!
//! A call reserves before it is forwarded. If it were charged only on reply, parallel calls would
//! all see the same balance and together overspend it.

use joust_core::Limits;
use joust_core::text::count;
use serde_json::value::RawValue;

use crate::refusal::Refusal;
use crate::request::{Content, Request};
use crate::{Exchange, bounds};

pub struct Budget {
    limits: Limits,
    spent: Amount,
    reserved: Amount,
    input_tokens: u64,
    admitted: u64,
    /// They have a budget of their own, and are no calls.
    generations: u32,
}

#[derive(Default)]
struct Amount {
    calls: usize,
    tokens: u64,
    bytes: usize,
}

/// One call's share of the budget, until it is settled.
pub struct Reservation {
    /// The call's place in the order of admission.
    pub number: u64,
    pub tokens: u64,
    /// From 0, if it is one.
    pub generation: Option<u32>,
    bytes: usize,
}

impl Reservation {
    /// The request as it is sent under this reservation.
    pub fn applied_to(&self, request: &Request) -> Box<RawValue> {
        request.whole(self.tokens, self.generation.unwrap_or(0))
    }
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        Self {
            limits: *limits,
            spent: Amount::default(),
            reserved: Amount::default(),
            input_tokens: 0,
            admitted: 0,
            generations: 0,
        }
    }

    /// `None` means that the call must wait for one in flight to be settled.
    pub fn reserve(&mut self, request: &Request) -> Result<Option<Reservation>, Refusal> {
        let Content::Image { model, .. } = &request.content else {
            return self.reserve_call(request.max_tokens, request.bytes());
        };
        if self.generations == model.generations {
            return Err(Refusal::spent(&count(model.generations as usize, "generation")));
        }
        self.admitted += 1;
        self.generations += 1;
        Ok(Some(Reservation {
            number: self.admitted,
            tokens: 0,
            generation: Some(self.generations - 1),
            bytes: 0,
        }))
    }

    fn reserve_call(&mut self, tokens: u64, bytes: usize) -> Result<Option<Reservation>, Refusal> {
        let Self { limits, spent, reserved, input_tokens, .. } = self;
        let unspent = limits.output_tokens.saturating_sub(spent.tokens);
        if spent.calls + reserved.calls >= limits.calls as usize {
            return Err(Refusal::spent(&count(limits.calls as usize, "call")));
        }
        if unspent == 0 {
            return Err(Refusal::spent(&count(limits.output_tokens as usize, "output token")));
        }
        if let Some(most) = limits.input_tokens.filter(|most| *input_tokens >= *most) {
            return Err(Refusal::spent(&count(most as usize, "input token")));
        }
        if spent.bytes + reserved.bytes + bytes > bounds::recorded_bytes(limits.calls) {
            let most = bounds::recorded_bytes(limits.calls) / bounds::MIB;
            return Err(Refusal::spent(&format!("{most} MiB of requests and replies")));
        }
        // Only spending lowers a cap. Tokens that are merely reserved mostly come back.
        let tokens = tokens.min(unspent);
        // Only a reply says what its input was, so under that limit calls take turns.
        let in_flight = limits.input_tokens.map_or(bounds::CALLS_IN_FLIGHT, |_| 1);
        if reserved.tokens > unspent - tokens || reserved.calls == in_flight {
            return Ok(None);
        }
        reserved.calls += 1;
        reserved.tokens += tokens;
        reserved.bytes += bytes;
        self.admitted += 1;
        Ok(Some(Reservation { number: self.admitted, tokens, generation: None, bytes }))
    }

    pub fn release(&mut self, reservation: Reservation) {
        self.reserved.calls -= usize::from(reservation.generation.is_none());
        self.reserved.tokens -= reservation.tokens;
        self.reserved.bytes -= reservation.bytes;
    }

    pub fn charge(&mut self, reservation: &Reservation, exchange: &Exchange) {
        self.spent.calls += usize::from(reservation.generation.is_none());
        self.input_tokens = self.input_tokens.saturating_add(exchange.usage.input_tokens);
        self.spent.tokens = self.spent.tokens.saturating_add(exchange.usage.output_tokens);
        self.spent.bytes += exchange.request.get().len() + exchange.reply.bytes();
    }
}
