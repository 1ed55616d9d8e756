//! An arena's lanes, with the routes that show them.

use joust_core::Result;
use joust_engine::Lane;

use crate::ask::{Ask, Request, Route};
use crate::known::{Follower, Snapshot};
use crate::settings::Settings;
use crate::{api, pages};

pub struct Board {
    pub(crate) settings: Settings,
    pub(crate) routes: Vec<Route>,
    pub(crate) follower: Follower,
}

impl Board {
    /// `others` are routes of the API besides joust's own.
    pub fn new(lanes: &[Lane], others: Vec<Route>) -> Result<Self> {
        Ok(Self {
            settings: Settings::of(&lanes[0].arena.config)?,
            routes: api::routes(others).into_iter().chain(pages::routes()).collect(),
            follower: Follower::new(lanes)?,
        })
    }

    pub(crate) fn ask<'a>(&'a self, snapshot: &'a Snapshot, request: &'a Request) -> Ask<'a> {
        Ask::new(&self.settings, &self.routes, snapshot, request)
    }
}
