//! Borrowing the king of an arena that may be a stranger's, from its published files alone.

mod copy;
mod crown;
mod terms;

use joust_core::{Bundle, Limits, Result, Usage};
use joust_gateway::{Gateway, Model, Trouble};
use joust_pack::{Attempt, Solved};

pub use self::{
    copy::Published,
    crown::{Borrowed, Provenance},
    terms::Terms,
};
use crate::executor::Metered;

/// A model, on the user's own key.
pub struct Hired {
    gateway: Gateway,
    name: String,
}

impl Hired {
    /// Reads the key, and does not use the network.
    pub fn new(model: &Model) -> Result<Self> {
        Ok(Self { gateway: Gateway::new(model)?, name: model.name.clone() })
    }

    /// Gives `solve` one metered try. Nothing is tried again, since the user pays for each call.
    pub fn attempt(
        &self,
        bundle: &Bundle,
        limits: &Limits,
        solve: impl FnOnce(&Attempt) -> Result<Solved>,
    ) -> Result<(Solved, Usage)> {
        let line = Metered(self.gateway.clone().seeded(&crate::random()?).open(limits));
        let solved = solve(&Attempt { bundle, model: &self.name, gateway: &line, repair: None });
        let transcript = line.0.close();
        match transcript.trouble {
            Some(Trouble::Outage(error)) => Err(error),
            _ => Ok((solved?, transcript.usage)),
        }
    }
}
