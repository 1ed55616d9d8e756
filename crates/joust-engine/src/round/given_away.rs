//! Problems whose answers are in the packages that an agent brings. Neither side of its duel meets
//! them.

use joust_core::{Bundle, Digest, ErrorKind, Result};
use joust_pack::packages::Runtime;

use crate::trial::Runner;

/// For each problem, the package of the bundle's that gives it away, if one does.
pub(super) fn by(
    runner: &Runner,
    bundle: &Digest,
    problems: &[Digest],
) -> Result<Vec<Option<String>>> {
    let lane = &runner.lane;
    let bundle = lane.ledger().bundle(bundle)?;
    let none = || Ok(vec![None; problems.len()]);
    if bundle.file(Bundle::LOCK).is_none() {
        return none();
    }
    let folders = match Runtime::of(&lane.pack.agents_python()?, &bundle) {
        Ok(runtime) => runtime.brought(),
        // Its trials will not start either, and its author must not be able to stop the round.
        Err(error) if error.kind == ErrorKind::Input => return none(),
        Err(error) => return Err(error),
    };
    runner.each("Looking for fixes in an agent's packages", problems, |problem| {
        let look = || lane.pack.prepare(&lane.data(problem)?)?.given_away_by(&folders);
        lane.pack.info().cache.undisturbed(look)?
    })
}

/// Whether a win could be owed to the problems that the winner's packages took out of its duel. It
/// is not, if half of its lead would be left had it lost every one of them.
pub(super) fn could_explain(lead: f64, given_away: usize, pool: usize) -> bool {
    let share = given_away as f64 / pool.max(1) as f64;
    given_away > 0 && (1.0 - share) * lead - share < lead / 2.0
}
