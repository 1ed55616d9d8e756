//! A finished round. Everything here comes from its report, and so is safe to publish.

use console::style;
use joust_core::{
    Trial,
    rule::{Claim, Rule, Verdict},
    text,
};
use joust_engine::Decided;
use joust_record::{Duel, Locked, Report};
use serde_json::json;

use crate::{
    cli::Global,
    output::{self, say},
    show,
};

pub fn round(global: &Global, Decided { report, path }: &Decided) {
    let duels = || report.entries.iter().zip(&report.lock.entries);
    if global.json {
        let entry = |(duel, locked): (&Duel, &Locked)| {
            let mut row = json!(duel.summary);
            row["entry"] = json!(duel.entry.entry);
            row["author"] = json!(duel.entry.author);
            row["verdict"] = json!(duel.verdict);
            row["fork_of"] = json!(duel.entry.fork_of);
            row["try"] = json!(locked.attempt);
            row
        };
        return output::json(&json!({
            "round": report.round,
            "report": path,
            "crowned": report.crowned,
            "claim": report.claim,
            "held": report.held,
            "behaviour": report.behaviour,
            "held_out": report.lock.held_out,
            "sandboxed": report.conditions.as_ref().map(|conditions| conditions.sandboxed),
            "attested": report.is_attested(),
            "spent_usd": report.spent_usd,
            "judge": report.conditions.as_ref().and_then(|ran| Some(&ran.judge.as_ref()?.name)),
            "entries": duels().map(entry).collect::<Vec<_>>(),
            "stale": report.lock.stale,
            "baseline": report.baseline.as_ref().map(|baseline| &baseline.summary),
        }));
    }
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
    report.entries.iter().for_each(|duel| say!("{}", verdict(report, duel)));
    if let Some((scored, problems)) =
        report.behaviour.as_ref().and_then(|run| run.silent_scored.zip(run.silent_problems))
    {
        say!(
            "With a model that says nothing, the winner scored on {scored} of {}.",
            text::count(problems, "problem")
        );
    }
    if report.entries.iter().any(|duel| duel.summary.king_forged) {
        let caught = format!("In this round {}.", joust_engine::watch::KING_FORGED);
        say!("{}", style(caught).yellow().bold());
    }
    report.lock.stale.iter().for_each(|entry| say!("{entry} is stale, and was skipped."));
    if report.crowned.is_none() {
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
    Duel { entry, summary, trials, against, choices, .. }: &Duel,
    locked: &Locked,
) {
    let occasion = match (entry.rematch, locked.attempt) {
        (true, _) => ", in a rematch".to_owned(),
        (false, 1) => String::new(),
        (false, attempt) => format!(", on try {attempt}"),
    };
    say!(
        "\n{} against the king, {}{occasion}:",
        style(&entry.entry).bold(),
        report.lock.king.author
    );
    let row = |(place, (own, &against)): (usize, (&Trial, &usize))| {
        let kings = &report.king_trials[against];
        let why = match (&own.reason, &kings.reason) {
            (None, Some(_)) => format!("king: {}", show::reason(kings)),
            _ => show::reason(own),
        };
        let climbed = choices.get(place).and_then(|choice| {
            joust_engine::Compared::by_ladder([own, kings], choice.clone()).why()
        });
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
}

fn verdict(report: &Report, Duel { entry, verdict, summary, .. }: &Duel) -> String {
    let (entry, rule) = (&entry.entry, &report.lock.rule);
    match verdict {
        _ if summary.disqualified => format!("{entry} {}.", joust_engine::watch::DISQUALIFIED),
        _ if summary.forged => {
            format!("{entry} {}. `joust review` has the evidence.", joust_engine::watch::FORGERY)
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
            format!(
                "{}{caveat}",
                style(format!("{entry} beat the king and is crowned.")).green().bold()
            )
        }
        Verdict::Held => {
            let why = report.held.as_deref().unwrap_or_default();
            format!(
                "{entry} beat the king but is held: {why}. If it is still open, it fights again next round."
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
                "{entry} was cut short by the budget. It stays pending, keeps its evidence and has spent no try."
            )
        }
    }
}
