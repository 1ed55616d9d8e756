//! Runs a borrowed king on the user's own key.

use joust_core::{Bundle, Limits, Result, Usage};
use joust_engine::random;
use joust_engine::trial::GatewayExit;
use joust_gateway::{Gateway, Model, Trouble};
use joust_pack::{Attempt, SolveOutput};

/// A model, on the user's own key.
pub struct UsersGateway {
    gateway: Gateway,
    name: String,
}

impl UsersGateway {
    /// Reads the key, and does not use the network.
    pub fn new(model: &Model) -> Result<Self> {
        Ok(Self { gateway: Gateway::new(model)?, name: model.name.clone() })
    }

    /// Gives `solve` one metered try. Nothing is tried again, since the user pays for each call.
    pub fn attempt(
        &self,
        bundle: &Bundle,
        limits: &Limits,
        solve: impl FnOnce(&Attempt) -> Result<SolveOutput>,
    ) -> Result<(SolveOutput, Usage)> {
        let line = GatewayExit(self.gateway.clone().seeded(&random()?).open(limits));
        let solved = solve(&Attempt { bundle, model: &self.name, gateway: &line, repair: None });
        let transcript = line.0.close();
        match transcript.trouble {
            Some(Trouble::Outage(error)) => Err(error),
            _ => Ok((solved?, transcript.usage)),
        }
    }
}
