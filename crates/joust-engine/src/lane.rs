//! One competition: its rule, its king and its standings.

use std::path::Path;

use jiff::Timestamp;
use joust_core::{
    Author, Bundle, Digest, Error, LaneName, Result, Trial,
    lifecycle::{King, State},
    rule::Rule,
    text,
};
use joust_gateway::{Model, Pin};
use joust_ledger::Ledger;
use joust_pack::{Data, Pack};
use joust_screen::Finding;

use crate::{Arena, Config, LaneConfig, publish};

#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub arena: &'a Arena,
    pub name: &'a LaneName,
    pub pack: &'a dyn Pack,
}

impl<'a> Lane<'a> {
    pub fn config(&self) -> &'a LaneConfig {
        &self.arena.config.lanes[self.name]
    }

    pub fn ledger(&self) -> &'a Ledger {
        &self.arena.ledger
    }

    pub fn data(&self, digest: &Digest) -> Result<Data> {
        self.ledger().blob(digest).map(Data)
    }

    pub fn model(&self) -> Result<&'a Model> {
        let none = || {
            Error::input(
                format!("lane `{}` has no model", self.name),
                format!("add `[model]` to {}, with a `url` and a `name`", Config::FILE),
            )
        };
        self.config().model.as_ref().or(self.arena.config.model.as_ref()).ok_or_else(none)
    }

    /// The model that a bundle has picked from the lane's `allowed_models`, if it has.
    pub fn picked_model(&self, bundle: &Bundle) -> Result<Option<String>> {
        let allowed = &self.config().allowed_models;
        if allowed.is_empty() {
            return Ok(None);
        }
        let Some(asked) = bundle.model()? else { return Ok(None) };
        let found = allowed.iter().find(|name| name.eq_ignore_ascii_case(&asked));
        found.cloned().map(Some).ok_or_else(|| {
            Error::input(
                format!("the lane does not allow the model `{}`", text::one_line(&asked, 100)),
                format!("choose from {}", allowed.join(", ")),
            )
        })
    }

    /// `pin`, for the model that a stored bundle has picked.
    pub(crate) fn pin_for(&self, pin: &Pin, bundle: &Digest) -> Result<Pin> {
        if self.config().allowed_models.is_empty() {
            return Ok(pin.clone());
        }
        // A king outlasts a change to the list, on the lane's own model.
        let picked = self.picked_model(&self.ledger().bundle(bundle)?).unwrap_or_default();
        Ok(Pin { name: picked.unwrap_or_else(|| pin.name.clone()), ..pin.clone() })
    }

    /// A bundle that can be run. It need not pass the screen: that is for entries and kings.
    pub fn bundle(&self, path: &Path) -> Result<Bundle> {
        let bundle =
            joust_screen::read(path)?.map_err(|findings| Finding::error(findings, path))?;
        let runs = self.pack.accepts(&bundle).and_then(|()| self.picked_model(&bundle));
        runs.map(|_| bundle).map_err(|error| error.about(path.display()))
    }

    pub fn state(&self) -> Result<State> {
        self.ledger().state(self.name)
    }

    pub fn about(&self, error: Error) -> Error {
        error.about(format_args!("lane `{}`", self.name))
    }

    pub fn king(&self) -> Result<King> {
        self.state()?.crowned().cloned().map_err(|error| self.about(error))
    }

    /// The lane's rule, with what its pack supplies.
    pub fn rule(&self) -> Result<Rule> {
        let (config, known) = (self.config(), self.pack.metrics());
        let rule = config.rule_named(config.rule, &self.pack.ranking());
        if self.pack.generator().is_some() && rule.replicas() > 1 {
            let message =
                "its pack pins one seed to a problem, so `replicas` would count one image twice";
            return Err(self.about(Error::input(message, "remove it, and draw more problems")));
        }
        match rule.metrics().into_iter().find(|metric| !known.contains(metric)) {
            None => Ok(rule),
            Some(metric) => Err(self.about(Error::input(
                format!(
                    "`{}` names the metric `{}`, which the pack does not have",
                    rule.name(),
                    text::one_line(metric, 80)
                ),
                format!("choose from score, {}", known.join(", ")),
            ))),
        }
    }

    /// Finds the king's latest trial on a problem, if there is a king and it has met the problem.
    pub fn kings_trials(
        &self,
    ) -> Result<impl Fn(&Digest) -> Result<Option<Trial>> + Sync + use<'a>> {
        let (Self { arena, name, .. }, king) =
            (*self, self.state()?.king().map(|king| king.bundle));
        Ok(move |problem: &Digest| {
            king.map_or(Ok(None), |king| arena.ledger.latest_trial(name, &king, problem))
        })
    }

    /// Seats a king without a round, and commits to the first round's secret.
    pub fn bootstrap(&self, bundle: &Bundle, author: &Author, replace: bool) -> Result<King> {
        self.arena.require_ledger("seat a king")?;
        let _lock = self.arena.lock(self.name)?;
        self.check_fit_to_reign(bundle)?;
        self.check_kings_folders(&self.as_entered(bundle))?;
        let bundle = (self.ledger().put_bundle(&self.as_entered(bundle))?, bundle.submission());
        let seat = |state: &State| state.seat(bundle, author, replace, Timestamp::now());
        self.ledger().decide(self.name, seat)?.map_err(|error| self.about(error))?;
        publish::king(self)?;
        self.king()
    }
}
