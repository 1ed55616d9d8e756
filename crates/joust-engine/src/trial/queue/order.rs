//! What an arena and its workers send each other.

use joust_core::{Digest, Doubt};
use joust_gateway::Share;
use joust_ledger::StepRecord;
use serde::{Deserialize, Serialize};

use crate::trial::step::{GradeStep, Solve, Verify};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Verify(Verify),
    Solve(Solve),
    Grade(GradeStep),
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub kit: Digest,
    pub step: Step,
    pub share: Option<Share>,
    /// It may use one part in so many of its model's rate.
    pub among: u32,
    /// The judge's rulings that must stand.
    pub rulings: Vec<StepRecord>,
}

#[derive(Serialize, Deserialize)]
pub struct Reply<T> {
    pub step: Digest,
    pub result: T,
    pub doubt: Option<Doubt>,
    /// What is left of the order's share.
    pub rest: Option<Share>,
    pub rulings: Vec<StepRecord>,
}
