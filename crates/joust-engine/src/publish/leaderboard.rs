//! `LEADERBOARD.md`. Names hold only letters, digits and `_-.`, so in backticks they stay text.

use joust_core::LaneName;
use joust_core::lifecycle::Match;
use joust_core::standings::Standings;

pub const FILE: &str = "LEADERBOARD.md";
pub const SIGNATURE: &str = "joust writes this page from the ledger.";

pub fn markdown(lanes: &[(&LaneName, Standings)]) -> String {
    let mut page = format!(
        "# Leaderboard\n\n{SIGNATURE} `joust verify runs/<round>/report.json` checks any round.\n"
    );
    for (name, standings) in lanes {
        if let Some(king) = standings.reigns.last() {
            page += &format!(
                "\n## Lane `{name}`\n\nThe king is by `{}`, in [kings/{name}](kings/{name}).\n",
                king.author
            );
            page += &[ratings(standings), reigns(standings), matches(standings)].concat();
        }
    }
    page
}

fn table<const N: usize>(
    title: &str,
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("\n### {title}\n\n| {} |\n|{}\n{rows}", heading.join(" | "), "---|".repeat(N))
}

fn round(number: u32) -> String {
    format!("[{number}](runs/{number}/report.json)")
}

fn ratings(standings: &Standings) -> String {
    let rows = standings.ratings.iter().map(|row| {
        [
            row.rank.to_string(),
            format!("`{}`", row.agent_id),
            format!("{:.0}", row.rating),
            format!("{:.0} to {:.0}", row.ci_low, row.ci_high),
            format!("{}-{}-{}", row.wins, row.losses, row.ties),
            if row.indistinguishable_from_previous { "too close to tell" } else { "" }.to_owned(),
        ]
    });
    table(
        "Ratings",
        ["Rank", "Agent", "Rating", "95% interval", "Won-lost-tied", "Against the row above"],
        rows,
    )
}

fn reigns(standings: &Standings) -> String {
    let rows = standings.reigns.iter().rev().map(|king| {
        [
            format!("`{}`", king.author),
            format!("`{}`", king.bundle.short()),
            king.with_standing(king.round.map_or("seated".to_owned(), round)),
            king.since.strftime("%Y-%m-%d").to_string(),
            king.defenses.to_string(),
        ]
    });
    table("Reigns", ["Author", "Bundle", "Round", "Since", "Defences"], rows)
}

fn matches(standings: &Standings) -> String {
    let rows = standings.matches.iter().rev().map(
        |Match { round: number, king, entry, verdict, summary, .. }| {
            [
                round(*number),
                entry.as_ref().map_or("baseline".to_owned(), |entry| format!("`{entry}`")),
                format!("`{}`", king.short()),
                format!("{}-{}-{}", summary.won, summary.lost, summary.tied),
                summary.lead_in_points(),
                verdict.map_or("", |verdict| verdict.words()).to_owned(),
            ]
        },
    );
    table("Matches", ["Round", "Entry", "King", "Won-lost-tied", "Lead", "Verdict"], rows)
}
