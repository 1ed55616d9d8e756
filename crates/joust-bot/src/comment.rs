//! The one comment on a pull request.

use joust_core::lifecycle::{EntryState, Match};
use joust_core::rule::Verdict;
use joust_core::{Finding, Result, text};
use joust_engine::watch::{Outcome, closed};
use joust_engine::{Lane, watch};
use joust_record::Report;
use serde::Serialize;

use crate::labels::Stage;

pub const MARK: &str = "<!-- joust -->";
/// With these, a comment stays far below GitHub's 65,536 characters.
const MOST_ROWS: usize = 100;
const MOST_FINDINGS: usize = 20;

/// All that a comment depends on. It is written again only when these change.
#[derive(Serialize)]
pub struct Facts<'a> {
    pub stage: Stage,
    pub head: &'a str,
    pub listed: Option<&'a EntryState>,
    pub findings: &'a [Finding],
    /// From 1. Far down the queue it is not kept up to date, which would cost an edit of every
    /// comment each time that one entry leaves.
    pub place: Option<usize>,
    pub duel: Option<&'a Match>,
}

/// Someone else's words, as one code span. In it nothing is markup, and a mention or a reference
/// is broken too, for a forge that looks for those before it parses.
pub fn quoted(words: &str) -> String {
    let line = text::one_line(words, 500)
        .replace('`', "'")
        .replace('|', "¦")
        .replace(['\u{2028}', '\u{2029}'], " ");
    format!("` {} `", line.replace('@', "@\u{200b}").replace('#', "#\u{200b}"))
}

impl Facts<'_> {
    /// `queued` is its place now, and `links` gives a round's.
    pub fn render(
        &self,
        lane: &Lane,
        queued: Option<usize>,
        links: impl Fn(u32) -> String,
    ) -> Result<String> {
        let bundle = self.listed.map(|listed| listed.entry.bundle.short()).unwrap_or_default();
        let headline = match self.stage {
            Stage::Pending => {
                let place = queued.map(|place| format!(", at place {place} in the queue{}", if self.place.is_some() { "" } else { " when it joined" }));
                format!("**Waiting** for a round{}. Rounds run at `{}` (cron, UTC).", place.unwrap_or_default(), lane.config().cron.line)
            }
            Stage::Review => format!("**In review.** A maintainer decides with `/joust approve {bundle}` or `/joust close REASON`."),
            Stage::Executing => "**Competing** against the king now. Pushing another agent takes it out of this round.".to_owned(),
            Stage::Stale => "**Stale.** This bundle has already lost to this king, so rounds skip it. Push a change to enter again.".to_owned(),
            Stage::Hold => "**Held.** It won, but could not be crowned. It competes again in the next round, which a maintainer can start with `/joust retry`.".to_owned(),
            Stage::Invalid => "**Invalid,** so it is closed. Mend what follows, check it with `joust submission validate`, and submit it again.".to_owned(),
            Stage::Losing => "**Not crowned,** so it is closed. You are welcome to enter a better one.".to_owned(),
            Stage::Unconfirmed => format!("**Crowned, and not yet confirmed.** This agent became the king of lane `{}`. It earns once it has beaten the fallen king again, on fresh problems that neither has met.", lane.name),
            Stage::Refuted => "**Not confirmed.** Its crown was taken back, and earns nothing. You are welcome to enter a better one.".to_owned(),
            Stage::Winner { .. } if self.duel.is_some_and(|it| it.verdict == Some(Verdict::Confirmed)) => format!("**Crowned and confirmed.** This agent became the king of lane `{}`.", lane.name),
            Stage::Winner { .. } => format!("**Crowned.** This agent became the king of lane `{}`.", lane.name),
            Stage::Withdrawn if self.duel.is_some_and(|it| it.verdict == Some(Verdict::Withdrawn)) => {
                "**Withdrawn,** as its sealed key did not pay. Seal one that works, and submit it again.".to_owned()
            }
            Stage::Withdrawn => "**Withdrawn,** with no verdict.".to_owned(),
        };
        let mut body = format!("{MARK}\n{headline}\n");
        if !self.findings.is_empty() {
            body += "\n| Check | Finding | Fix |\n|---|---|---|\n";
            for found in self.findings.iter().take(MOST_FINDINGS) {
                body += &format!(
                    "| `{}` | {} | {} |\n",
                    found.rule,
                    quoted(&found.to_string()),
                    quoted(&found.fix)
                );
            }
            body.extend(more(self.findings.len(), MOST_FINDINGS));
        }
        body.extend(
            self.listed
                .and_then(|listed| listed.reason.as_deref())
                .map(|why| format!("\nThe maintainer's reason: {}\n", quoted(why))),
        );
        if let Some(duel) = self.duel {
            body += &format!(
                "\n### Round {}\n\n{}\n{}\n",
                duel.round,
                verdict(lane, duel)?,
                links(duel.round)
            );
        }
        let entry = self
            .listed
            .map(|listed| format!("Entry `{}`, bundle `{bundle}`. ", listed.entry.entry))
            .unwrap_or_default();
        Ok(format!("{body}\n<sub>{entry}Commit {}.</sub>\n", self.head))
    }
}

fn more(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("\nAnd {} more.\n", count - shown))
}

fn verdict(lane: &Lane, duel: &Match) -> Result<String> {
    let rounds = lane.ledger().rounds(&lane.name)?;
    let round = rounds.iter().find(|round| round.number == duel.round);
    let report = round.and_then(|round| round.report).map(|it| lane.data(&it)?.parse::<Report>());
    let duels = report.transpose()?.into_iter().flat_map(|report| report.entries);
    let own = duels.filter(|own| Some(&own.entry.entry) == duel.entry.as_ref());
    let faults = String::from_iter(own.flat_map(|own| own.faults()).map(|line| format!(" {line}")));
    let round = round.map(|round| closed::read(lane, round)).transpose()?.flatten();
    let side = round
        .iter()
        .flat_map(|round| &round.sides)
        .find(|side| side.entry.as_ref().map(|it| &it.entry) == duel.entry.as_ref());
    let Some((round, side)) = round.as_ref().zip(side) else { return Ok(String::new()) };
    let playoff = round.ending.as_ref().and_then(|ending| ending.playoff.as_ref());
    let playoff = playoff.map(|playoff| format!(" {}", playoff.sentence())).unwrap_or_default();
    let score = |outcome: Option<Outcome>| {
        outcome.map(|outcome| format!("{:.2}", outcome.0.get())).unwrap_or_default()
    };
    let rows = side.route.iter().take(MOST_ROWS).map(|&(index, own)| {
        let place = &round.places[index];
        let problem = if round.held_out {
            format!("held-out, number {}", index + 1)
        } else {
            format!("`{}`", place.problem)
        };
        format!("| {problem} | {} | {} |\n", score(own), score(place.king))
    });
    Ok(format!(
        "{}{playoff}{faults}\n\n<details><summary>Won {}, lost {}, tied {}</summary>\n\n| Problem | Entry | King |\n|---|---|---|\n{}{}\n</details>\n",
        watch::sentence(round, side),
        side.summary.won,
        side.summary.lost,
        side.summary.tied,
        String::from_iter(rows),
        more(side.route.len(), MOST_ROWS).unwrap_or_default(),
    ))
}
