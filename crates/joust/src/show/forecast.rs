//! What a round would do.

use joust_core::rule::CONFIRMING_RATE;
use joust_core::text;
use joust_core::text::percent;
use joust_engine::Lane;
use joust_engine::round::Forecast;
use joust_engine::round::forecast::AwaitedConfirmation;
use serde::Serialize;

use super::{dollars, need};
use crate::flags::Global;
use crate::output;
use crate::output::say;

#[derive(Serialize)]
struct ForecastResult<'a> {
    #[serde(flatten)]
    forecast: &'a Forecast,
    /// What gets the problems that `need` asks for.
    need_command: Option<String>,
}

pub fn forecast(global: &Global, lane: &Lane, forecast: &Forecast) {
    if global.json {
        let need_command = forecast.need.as_ref().and_then(|need| need::command(lane, need));
        return output::json(&ForecastResult { forecast, need_command });
    }
    forecast.confirmation.iter().for_each(awaited);
    if forecast.entries.is_empty() {
        return;
    }
    let round = forecast
        .open_round
        .map_or("The next round".to_owned(), |round| format!("Round {round}, which is open,"));
    say!(
        "{round} sets these against the king, {}, under `{}`, drawing from {}:",
        forecast.king.author,
        forecast.rule.name(),
        text::count(
            forecast.pool,
            if forecast.held_out {
                "held-out problem"
            } else if forecast.fresh {
                "fresh problem"
            } else {
                "public problem"
            }
        )
    );
    let rows = forecast.entries.iter().map(|outlook| {
        let gain = outlook
            .detectable_gain
            .map(|gain| text::count((gain * 100.0).round() as usize, "point"));
        [
            outlook.entry.to_string(),
            outlook.attempt.to_string(),
            gain.unwrap_or("none: too few problems".to_owned()),
        ]
    });
    output::table(["entry", "attempt", "smallest gain that is crowned 4 times in 5"], rows);
    forecast.stale.iter().for_each(|entry| say!("{entry} is stale, and would be skipped."));
    let source = if forecast.from_history {
        "this lane's own results"
    } else {
        "agents that differ on a fifth of problems"
    };
    let rate = match forecast.false_crown_rate {
        ..0.001 => "under 0.1%".to_owned(),
        rate => percent(rate),
    };
    say!("\nIf none is better than the king, one is still crowned {rate} of the time.");
    if forecast.needs_confirming {
        say!(
            "A crown earns only after a second test, which such an entry passes at most {} of the time.",
            percent(CONFIRMING_RATE)
        );
    }
    say!(
        "It would then take about {:.0} trials, and it takes {} at most.",
        forecast.expected_trials,
        forecast.most_trials
    );
    forecast.need.iter().for_each(|needed| say!("In this lane {}.", need::need(lane, needed)));
    say!("These odds are simulated, on {source}.\n");
    match forecast.expected_cost_usd.zip(forecast.most_cost_usd) {
        Some((expected, most)) => say!(
            "At what trials have cost so far: about {}, and {} if all run.",
            dollars(expected),
            dollars(most)
        ),
        None => say!(
            "No trial here has had a cost yet; a short `joust eval` on a priced model gives an estimate."
        ),
    }
    if let Some(usd) = forecast.output_limit_cost_usd {
        say!("If every trial used all its output tokens: {}, plus their input.", dollars(usd));
    }
    let limits = format!(
        "At its limits, a trial makes {} and uses about {} input tokens and {} output tokens",
        text::count(forecast.limits.calls as usize, "call"),
        forecast.limit_input_tokens,
        forecast.limits.output_tokens
    );
    match forecast.trial_limit_cost_usd.zip(forecast.limit_cost_usd) {
        Some((one, all)) => say!(
            "{limits}: {} with no cache, and {} if every trial did.",
            dollars(one),
            dollars(all)
        ),
        None => say!(
            "{limits}; set `model.input_price` and `model.output_price` to see what that costs."
        ),
    }
    match forecast.budget_left_usd {
        Some(usd) => say!("The budget leaves {}.", dollars(usd)),
        None => say!("Nothing caps the cost; `budget.round_usd` and `budget.week_usd` can."),
    }
}

fn awaited(
    AwaitedConfirmation { entry, crowned_in, against, taken, problems, most_problems }: &AwaitedConfirmation,
) {
    say!(
        "The crown that {entry} won in round {crowned_in} earns nothing until it beats {against}'s king again."
    );
    let left = most_problems.saturating_sub(*taken);
    match left.min(*problems) {
        0 => say!(
            "That test has had {taken} of at most {most_problems} problems, and waits for fresh ones; see `joust pool mint`.\n"
        ),
        ready => say!(
            "That test comes first. It has had {taken} of at most {most_problems} problems, and now takes up to {} on fresh ones.\n",
            text::count(2 * ready, "trial")
        ),
    }
}
