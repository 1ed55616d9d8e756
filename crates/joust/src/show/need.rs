//! How many problems a lane needs, and the command that gets them.

use joust_core::text;
use joust_engine::Lane;
use joust_engine::pool::supply;
use joust_engine::round::forecast::Need;
use joust_patch::PatchPack;

/// A clause, with no full stop.
pub fn need(lane: &Lane, need: &Need) -> String {
    let gain = format!(
        "a gain of {}",
        text::count((need.smallest_gain * 100.0).round() as usize, "point")
    );
    let Some(needed) = need.problems else {
        return format!(
            "{gain} needs more problems than `sequential.max_problems` lets a duel use"
        );
    };
    let needs = format!("{gain} needs about {needed} held-out problems to be crowned 4 times in 5");
    match command(lane, need) {
        None => format!("{needs}, and there are {}", need.held_out),
        Some(command) => {
            format!("{needs}, and there are {}; get the rest with `{command}`", need.held_out)
        }
    }
}

/// `None` if it has enough.
pub fn command(lane: &Lane, need: &Need) -> Option<String> {
    let needed = need.problems.filter(|needed| *needed > need.held_out)?;
    let joust = match lane.arena.config.lanes.len() {
        1 => "joust".to_owned(),
        _ => format!("joust --lane {}", lane.name),
    };
    Some(if lane.pack_as::<PatchPack>().is_none() {
        format!("{joust} pool import PATH --held-out")
    } else if lane.config().pool.sources.is_empty() {
        let source =
            need.repository.as_deref().filter(|name| name.parse::<joust_forge::Repo>().is_ok());
        format!(
            "{joust} pool mint {} --count {} --hold-out 100%",
            source.unwrap_or("REPOSITORY"),
            needed - need.held_out
        )
    } else if supply::wanted(lane).is_ok_and(|wanted| wanted < needed) {
        format!("{joust} pool fill --held-out {needed}")
    } else {
        format!("{joust} pool fill")
    })
}
