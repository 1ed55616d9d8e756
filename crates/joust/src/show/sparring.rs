//! A practice duel with the king.

use console::style;
use joust_core::rule::Verdict;
use joust_core::{Trial, text};
use joust_engine::practice::Sparring;

use crate::output::say;
use crate::{output, show};

pub fn sparring(Sparring { rule, verdict, summary, trials, .. }: &Sparring) {
    let row = |[own, king]: &[Trial; 2]| {
        [own.problem.to_string(), show::outcome(own), show::outcome(king), show::reason(own)]
    };
    output::table(["problem", "agent", "king", "why it was lost"], trials.iter().map(row));
    say!(
        "\nWon {}, lost {}, tied {}. Lead {}.",
        summary.won,
        summary.lost,
        summary.tied,
        summary.lead_in_points()
    );
    let outcome = match verdict {
        Verdict::Crowned => style("it beats the king").green().bold(),
        Verdict::NotProven => style("it is not proven better than the king"),
        Verdict::CutShort => style("--max-cost ran out before a verdict"),
        _ => style("it does not beat the king"),
    };
    say!(
        "Under `{}`, on {}, {outcome}.",
        rule.name(),
        text::count(summary.problems, "practice problem")
    );
    show::graders(trials.iter().flatten()).inspect(|line| say!("{line}"));
    say!("The two used {}.", show::usage(trials.iter().flatten()));
}
