//! A finished round. Everything here comes from its report, and so is safe to publish.

use std::path::Path;

use console::style;
use joust_core::rule::{Claim, Rule, Summary, Verdict};
use joust_core::{Author, Digest, EntryId, Trial, text};
use joust_engine::duel::{Comparison, words};
use joust_engine::round::ClosedRound;
use joust_record::{Behaviour, Duel, LockedEntry, Origins, PlayoffSummary, Report};
use serde::Serialize;

use crate::flags::Global;
use crate::output::say;
use crate::{output, show};

#[derive(Serialize)]
struct RoundResult<'a> {
    round: u32,
    report: &'a Path,
    crowned: Option<&'a EntryId>,
    claim: Claim,
    held: Option<&'a str>,
    behaviour: Option<&'a Behaviour>,
    held_out: bool,
    sandboxed: Option<bool>,
    attested: Option<bool>,
    spent_usd: Option<f64>,
    judge: Option<&'a str>,
    entries: Vec<DuelRow<'a>>,
    stale: &'a [EntryId],
    baseline: Option<&'a Summary>,
    playoff: Option<&'a PlayoffSummary>,
    needs_confirming: bool,
    /// The round whose crown it tested.
    confirms: Option<u32>,
    /// The other rounds that the same command ran, each of which tested a crown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    confirmations: Vec<RoundResult<'a>>,
}

#[derive(Serialize)]
struct DuelRow<'a> {
    entry: &'a EntryId,
    author: &'a Author,
    verdict: Verdict,
    fork_of: Option<Digest>,
    #[serde(rename = "try")]
    attempt: u32,
    origins: Option<Origins>,
    #[serde(flatten)]
    summary: &'a Summary,
}

impl<'a> RoundResult<'a> {
    fn of(ClosedRound { report, path }: &'a ClosedRound) -> Self {
        let entries =
            report.entries.iter().zip(&report.lock.entries).map(|(duel, locked)| DuelRow {
                entry: &duel.entry.entry,
                author: &duel.entry.author,
                verdict: duel.verdict,
                fork_of: duel.entry.fork_of,
                attempt: locked.attempt,
                origins: duel.origins,
                summary: &duel.summary,
            });
        let conditions = report.conditions.as_ref();
        Self {
            round: report.round,
            report: path,
            crowned: report.crowned.as_ref(),
            claim: report.claim,
            held: report.held.as_deref(),
            behaviour: report.behaviour.as_ref(),
            held_out: report.lock.held_out,
            sandboxed: conditions.map(|conditions| conditions.sandboxed),
            attested: report.is_attested(),
            spent_usd: report.spent_usd,
            judge: conditions.and_then(|conditions| Some(&*conditions.judge.as_ref()?.name)),
            entries: entries.collect(),
            stale: &report.lock.stale,
            baseline: report.baseline.as_ref().map(|baseline| &baseline.summary),
            playoff: report.playoff.as_ref().map(|playoff| &playoff.summary),
            needs_confirming: report.lock.needs_confirming,
            confirms: report.lock.confirms,
            confirmations: Vec::new(),
        }
    }
}

pub fn round(global: &Global, round: &ClosedRound) {
    rounds(global, std::slice::from_ref(round));
}

/// In JSON the contest among them stands at the top, or else the last.
pub fn rounds(global: &Global, rounds: &[ClosedRound]) {
    if global.json {
        let mut results = Vec::from_iter(rounds.iter().map(RoundResult::of));
        let contest = results.iter().position(|result| result.confirms.is_none());
        let top = results.remove(contest.unwrap_or(rounds.len() - 1));
        return output::json(&RoundResult { confirmations: results, ..top });
    }
    for (number, round) in rounds.iter().enumerate() {
        if number > 0 {
            say!();
        }
        print(round);
    }
}

fn print(ClosedRound { report, path }: &ClosedRound) {
    let duels = || report.entries.iter().zip(&report.lock.entries);
    let Some(conditions) = &report.conditions else {
        return say!(
            "Round {} is abandoned, and its entries wait for the next.\nReport: {}",
            report.round,
            path.display()
        );
    };
    say!(
        "{} of lane `{}`, under `{}`, on {}, {}{}",
        style(format!("Round {}", report.round)).bold(),
        report.lane,
        report.lock.rule.name(),
        text::one_line(&conditions.model.name, 100),
        show::isolation(conditions.sandboxed),
        match report.is_attested() {
            Some(true) => ", in an attested room".to_owned(),
            Some(false) => format!(", in {}", style("an unattested room").yellow().bold()),
            None => String::new(),
        }
    );
    duels().for_each(|(duel, locked)| print_duel(report, duel, locked));
    say!();
    report.playoff.iter().for_each(|playoff| say!("{}", playoff.summary.sentence()));
    for duel in &report.entries {
        say!("{}", verdict(report, duel));
        duel.faults().iter().for_each(|line| say!("  {line}"));
    }
    if let Some((scored, problems)) =
        report.behaviour.as_ref().and_then(|run| run.silent_scored.zip(run.silent_problems))
    {
        say!(
            "With a model that says nothing, the winner scored on {scored} of {}.",
            text::count(problems, "problem")
        );
    }
    if report.entries.iter().any(|duel| duel.summary.king_forged) {
        let caught = format!("In this round {}.", words::KING_FORGED);
        say!("{}", style(caught).yellow().bold());
    }
    report.lock.stale.iter().for_each(|entry| say!("{entry} is stale, and was skipped."));
    if report.lock.confirms.is_some() {
        if report
            .entries
            .iter()
            .any(|duel| matches!(duel.verdict, Verdict::Refuted | Verdict::Review))
        {
            say!(
                "{}",
                style(format!("The fallen king, {}, has the crown back.", report.lock.king.author))
                    .bold()
            );
        }
    } else if report.crowned.is_none() {
        say!(
            "{}",
            style(format!("The king, {}, keeps the crown.", report.lock.king.author)).bold()
        );
    }
    if let Some(baseline) = &report.baseline {
        let problems = text::count(baseline.summary.problems, "problem");
        say!(
            "With no agent, the model's lead over the king on {problems} is {}.",
            baseline.summary.lead_in_points()
        );
    }
    show::graders(report.entries.iter().flat_map(|duel| &duel.trials))
        .inspect(|line| say!("{line}"));
    let in_all =
        report.spent_usd.map(|usd| format!(" The round spent {} in all.", show::dollars(usd)));
    say!("The counted trials used {}.{}", show::spent(&report.usage), in_all.unwrap_or_default());
    say!("Report: {}", path.display());
}

fn print_duel(
    report: &Report,
    Duel { entry, summary, trials, against, choices, origins, .. }: &Duel,
    locked: &LockedEntry,
) {
    let occasion = match (entry.rematch, locked.attempt) {
        _ if report.lock.confirms.is_some() => ", to confirm its crown".to_owned(),
        (true, _) => ", in a rematch".to_owned(),
        (false, 1) => String::new(),
        (false, attempt) => format!(", on attempt {attempt}"),
    };
    say!(
        "\n{} against the {}, {}{occasion}:",
        style(&entry.entry).bold(),
        if report.lock.confirms.is_some() { "fallen king" } else { "king" },
        report.lock.king.author
    );
    let row = |(place, (own, &against)): (usize, (&Trial, &usize))| {
        let kings = &report.king_trials[against];
        let why = match (&own.reason, &kings.reason) {
            (None, Some(_)) => format!("king: {}", show::reason(kings)),
            _ => show::reason(own),
        };
        let climbed = choices
            .get(place)
            .and_then(|choice| Comparison::by_ladder([own, kings], choice.clone()).why());
        [
            own.problem.to_string(),
            show::outcome(own),
            show::outcome(kings),
            climbed.filter(|_| own.answer_hash.is_some()).unwrap_or(why),
        ]
    };
    let why = if report.lock.held_out {
        ""
    } else if choices.is_empty() {
        "why it was lost"
    } else {
        "outcome"
    };
    output::table(
        ["problem", "entry", "king", why],
        trials.iter().zip(against).enumerate().map(row),
    );
    let carried = match locked.carried.len() {
        0 => String::new(),
        count => format!(", with {count} from earlier rounds"),
    };
    say!(
        "Won {}, lost {}, tied {}{carried}. Lead {}.",
        summary.won,
        summary.lost,
        summary.tied,
        summary.lead_in_points()
    );
    if let Some(origins) = origins.filter(|it| it.built + it.minted + it.fresh > 0) {
        say!("Of this round's {}, {}.", text::count(trials.len(), "problem"), origins.words());
    }
}

fn verdict(report: &Report, Duel { entry, verdict, summary, .. }: &Duel) -> String {
    let entry = &entry.entry;
    let rule = &report.lock.rule;
    match verdict {
        _ if summary.disqualified => format!("{entry} {}.", words::DISQUALIFIED),
        _ if summary.forged => {
            format!("{entry} {}. `joust review` has the evidence.", words::FORGERY)
        }
        Verdict::Crowned => {
            let caveat = match report.claim {
                Claim::BetterOnThisPool => {
                    " Problems were repeated, so that means only \"better on this pool\"."
                }
                Claim::AheadOnThisShard if summary.interval[0] <= 0.0 => {
                    " Its lead is within the noise."
                }
                _ => "",
            };
            let sequel = match report.lock.needs_confirming {
                true => " It earns once it is confirmed on fresh problems.",
                false => "",
            };
            format!(
                "{}{caveat}{sequel}",
                style(format!("{entry} beat the king and is crowned.")).green().bold()
            )
        }
        Verdict::Confirmed => {
            style(format!("{entry} beat the fallen king again, so its crown is confirmed."))
                .green()
                .bold()
                .to_string()
        }
        Verdict::Refuted => {
            format!("{entry} did not beat the fallen king again, so its crown is taken back.")
        }
        Verdict::Unconfirmed => format!(
            "{entry} is not yet confirmed. It keeps its evidence, and `joust round` goes on once there are more fresh problems and the budget allows."
        ),
        Verdict::Held => {
            let why = report.held.as_deref().unwrap_or_default();
            format!(
                "{entry} beat the king but is held: {why}. If it is still open, it meets the king again next round."
            )
        }
        Verdict::Review => format!(
            "{entry} beat the king, but its behaviour is in question, so it is not crowned. `joust review` has the evidence."
        ),
        Verdict::RunnerUp => {
            format!("{entry} beat the king, but another entry did better. It stays pending.")
        }
        Verdict::NotBetter if matches!(rule, Rule::Sequential(_)) => {
            format!("{entry} is not better than the king by the lane's smallest gain.")
        }
        Verdict::NotBetter => format!("{entry} did not beat the king under `{}`.", rule.name()),
        Verdict::NotProven => {
            format!("{entry} is not proven better than the king: the problems ran out first.")
        }
        Verdict::Withdrawn => {
            format!(
                "{entry} is withdrawn, as its sealed key did not pay. Its author may seal another, and enter again."
            )
        }
        Verdict::CutShort => {
            format!(
                "{entry} was cut short by the budget. It stays in the queue with its evidence, and this does not count as one of its author's attempts."
            )
        }
    }
}
