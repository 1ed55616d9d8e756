//! What the model has cost.

use jiff::Timestamp;
use joust_core::{Digest, LaneName, Result};

use crate::Ledger;
use crate::columns::{Text, run};

#[derive(Clone)]
pub struct Spender {
    pub lane: LaneName,
    pub round: Option<u32>,
    /// It counts against the lane's weekly cap.
    pub is_capped: bool,
    /// Names a bundle with all that can change what it costs.
    pub agent: Digest,
}

impl Ledger {
    /// An unsettled amount stays charged if the process dies. Gives its number.
    pub fn spend(&self, spender: &Spender, usd: f64, settled: bool) -> Result<i64> {
        let sql = "INSERT INTO spending (lane, round, agent, usd, settled, at, capped) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING number";
        let values = (
            Text(&spender.lane),
            spender.round,
            Text(spender.agent),
            usd,
            settled,
            Timestamp::now().as_second(),
            spender.is_capped,
        );
        self.write(|db| db.query_row(sql, values, |row| row.get(0)))
    }

    pub fn amend(&self, number: i64, usd: f64, settled: bool) -> Result<()> {
        let sql = "UPDATE spending SET usd = ?, settled = ? WHERE number = ?";
        self.write(|db| run(db, sql, (usd, settled, number)))
    }

    /// The most that one of an agent's runs has cost, if any is known.
    pub fn dearest(&self, agent: &Digest) -> Result<Option<f64>> {
        self.figure("SELECT max(usd) FROM spending WHERE agent = ? AND settled", [Text(agent)])
    }

    /// The mean of an agent's runs or, if it has none, of the lane's last thousand.
    pub fn usual_cost(&self, lane: &LaneName, agent: &Digest) -> Result<Option<f64>> {
        let sql = "SELECT ifnull((SELECT avg(usd) FROM spending WHERE agent = ? AND settled),
            (SELECT avg(usd) FROM (SELECT usd FROM spending WHERE lane = ? AND settled ORDER BY number DESC LIMIT 1000)))";
        self.figure(sql, (Text(agent), Text(lane)))
    }

    pub fn spent_in_round(&self, lane: &LaneName, round: u32) -> Result<Option<f64>> {
        self.figure(
            "SELECT sum(usd) FROM spending WHERE lane = ? AND round = ? AND (settled OR usd > 0)",
            (Text(lane), round),
        )
    }

    pub fn capped_spending_since(&self, lane: &LaneName, since: Timestamp) -> Result<f64> {
        let sql = "SELECT sum(usd) FROM spending WHERE lane = ? AND capped AND at >= ?";
        Ok(self.figure(sql, (Text(lane), since.as_second()))?.unwrap_or(0.0))
    }

    fn figure(&self, sql: &str, params: impl rusqlite::Params) -> Result<Option<f64>> {
        self.read(|db| db.prepare_cached(sql)?.query_row(params, |row| row.get(0)))
    }
}
