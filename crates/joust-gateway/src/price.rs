//! The most that a call can cost, from the operator's prices or from the calls that went before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Text has about so many bytes to a token, and never fewer than one.
const USUAL_BYTES: f64 = 4.0;
/// An output token costs at least as much as an input token, and is taken to cost at most so many.
const OUTPUT_PREMIUM: f64 = 16.0;

/// What one attempt asks of a model.
#[derive(Clone)]
pub struct Demand {
    pub model: String,
    pub most: Tokens,
    /// The operator's prices.
    pub listed: Option<Rates>,
    pub cache: CacheRates,
}

/// USD for a token of input that passes through the provider's cache, at the operator's prices.
#[derive(Clone, Copy, Default)]
pub struct CacheRates {
    pub read: f64,
    pub write: f64,
    /// Whether the provider is known to charge for writing.
    pub may_write: bool,
}

/// A generated image counts as one token of output.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: f64,
    pub output: f64,
}

/// USD for a token.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub input: f64,
    pub output: f64,
}

impl Rates {
    pub fn of(self, tokens: Tokens) -> f64 {
        self.input * tokens.input + self.output * tokens.output
    }
}

/// What a call that a purse admits may come to.
#[derive(Clone, Copy)]
pub struct Quote {
    pub most: f64,
    /// With less than this in the purse, it is refused.
    pub needed: f64,
}

/// What bills have shown, by the model's name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PriceList(BTreeMap<String, Prices>);

impl PriceList {
    /// From one call, which used `used` at the full price and cost `usd`.
    pub(crate) fn of(demand: &Demand, used: Tokens, usd: f64) -> Self {
        Self([(demand.model.clone(), Prices::of(demand, used, usd))].into())
    }

    pub(crate) fn add(&mut self, other: Self) {
        for (model, new) in other.0 {
            self.0.entry(model).and_modify(|old| *old = old.and(new)).or_insert(new);
        }
    }

    /// The most that a call like the dearest so far could cost.
    pub(crate) fn usual_ceiling(&self) -> Option<f64> {
        self.0.values().map(|prices| prices.ceiling(prices.dearest_asked)).reduce(f64::max)
    }

    /// `None` while nothing is known of the model's price.
    pub(crate) fn quote(&self, demand: &Demand) -> Option<Quote> {
        let seen = self.0.get(&demand.model);
        let is_trusted = seen.is_none_or(|seen| !seen.is_listed_wrongly);
        if let Some(most) = demand.listed_most().filter(|_| is_trusted) {
            return Some(Quote { most, needed: most });
        }
        // Learned rates are far too high at first, so they cannot be a reason to refuse.
        let most = seen?.ceiling(demand.most);
        Some(Quote { most, needed: seen?.likely(demand.most).min(most) })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Prices {
    /// No bill would have been so low at higher rates.
    rates: Rates,
    /// By how much a bill has passed what those rates gave, as when hosts differ in price.
    surprise: f64,
    /// A bill was higher than the operator's prices allow.
    is_listed_wrongly: bool,
    cheapest: f64,
    dearest: f64,
    dearest_asked: Tokens,
}

impl Prices {
    fn of(demand: &Demand, used: Tokens, usd: f64) -> Self {
        let rates = Rates {
            input: usd / (used.input + used.output).max(1.0),
            output: usd / (used.input / OUTPUT_PREMIUM + used.output).max(1.0),
        };
        let is_over = |most: f64| usd > most + crate::Purse::ROUNDING;
        let prices = Self {
            rates,
            surprise: 1.0,
            is_listed_wrongly: demand.listed_most().is_some_and(is_over),
            cheapest: usd,
            dearest: usd,
            dearest_asked: demand.most,
        };
        prices.covering(&prices)
    }

    fn and(self, other: Self) -> Self {
        // A free call, such as one that a cache answered, says nothing of the rates.
        let lower = |a: f64, b: f64| if a > 0.0 && b > 0.0 { a.min(b) } else { a.max(b) };
        let size = |prices: &Self| (prices.dearest, prices.dearest_asked.input);
        let dearer = if size(&other) > size(&self) { other } else { self };
        let both = Self {
            rates: Rates {
                input: lower(self.rates.input, other.rates.input),
                output: lower(self.rates.output, other.rates.output),
            },
            surprise: self.surprise.max(other.surprise),
            is_listed_wrongly: self.is_listed_wrongly || other.is_listed_wrongly,
            cheapest: self.cheapest.min(other.cheapest),
            ..dearer
        };
        both.covering(&self).covering(&other)
    }

    /// With a ceiling that the dearest call of `other` would have kept to.
    fn covering(self, other: &Self) -> Self {
        let expected = self.rates.of(other.dearest_asked);
        let surprise = if expected > 0.0 { other.dearest / expected } else { 1.0 };
        Self { surprise: self.surprise.max(surprise), ..self }
    }

    fn ceiling(&self, most: Tokens) -> f64 {
        self.surprise * self.rates.of(most)
    }

    /// As much as the dearest call, allowing for the length of the prompt.
    fn likely(&self, most: Tokens) -> f64 {
        let asked = self.dearest_asked.input;
        let by_rate = self.dearest + self.rates.input * (most.input - asked) / USUAL_BYTES;
        let by_size = self.dearest * most.input.max(1.0) / asked.max(1.0);
        by_rate.min(by_size).max(self.cheapest)
    }
}

impl Demand {
    fn listed_most(&self) -> Option<f64> {
        let listed = self.listed?;
        let written = if self.cache.may_write { self.cache.write } else { 0.0 };
        Some(Rates { input: listed.input.max(written), ..listed }.of(self.most))
    }

    /// What a call probably used, for a reply that does not say.
    pub fn usual(&self) -> Tokens {
        Tokens { input: self.most.input / USUAL_BYTES, ..self.most }
    }
}
