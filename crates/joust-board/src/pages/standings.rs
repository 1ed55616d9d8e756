//! Ratings, rewards and reigns.

use maud::html;

use super::chart;
use super::parts::{empty, table};
use super::words::{day, hash, percent};
use crate::ask::Ask;
use crate::pages::content::Content;
use crate::reply::Answer;

pub fn ratings(ask: &Ask) -> Answer<Content> {
    let ratings = ask.seen().standings(ask.page());
    let mut shares = ask.seen().shares()?;
    shares.retain(|share| share.share >= 0.0005);
    let ends = || ratings.items.iter().flat_map(|row| row.interval);
    let range = [ends().fold(f64::INFINITY, f64::min), ends().fold(f64::NEG_INFINITY, f64::max)];
    let rows = html! {
        @for row in &ratings.items {
            tr {
                td.n { (row.rank) @if row.too_close_to_tell { span.dim title="Too close to the one above to tell" { "≈" } } }
                td { (row.agent) " " @if row.is_king { span.badge.gold { "king" } } }
                td { @if let Some(author) = &row.author { (ask.author(author)) } }
                td.n { (format!("{:.0} ", row.rating)) span.dim { (format!("({:.0} to {:.0})", row.interval[0], row.interval[1])) } }
                td.wide { (chart::interval(row.rating, row.interval, range)) }
                td.n { (row.won) " · " (row.lost) " · " (row.tied) }
            }
        }
    };
    let paid = html! {
        @for share in shares.iter().take(50) {
            tr { td { (ask.author(&share.author)) } td.n { (share.crowns) } td.n { (percent(share.share)) } td.wide { (chart::bar(share.share)) } }
        }
    };
    let body = html! {
        h1 { "Standings" }
        @if ratings.total == 0 { (empty("Nobody is rated yet", "Ratings begin with the first round.")) } @else {
            p.lede { "Ratings come from every problem on which two agents met. Where bars overlap, marked ≈, the order could be luck." }
            (table("Ratings", &["#Rank", "Agent", "Author", "#Rating", "95% interval", "#Won, lost, tied"], rows))
            (ask.pager("/standings", &ratings))
        }
        section {
            h2 { "Today's rewards" }
            @if shares.is_empty() { (empty("Nothing to share", "A confirmed crown earns a share, which fades over the days that follow.")) }
            @else { (table("Rewards", &["Author", "#Crowns", "#Share", "Of the whole"], paid)) }
        }
    };
    Ok(Content::new("Standings", "/standings", body))
}

pub fn reigns(ask: &Ask) -> Answer<Content> {
    let reigns = ask.seen().reigns(ask.page());
    let rows = html! {
        @for reign in &reigns.items {
            tr {
                td { (ask.author(&reign.author)) }
                td { (hash(&reign.bundle)) }
                td { @if let Some(round) = reign.round { (ask.round(round)) } @else { span.dim { "Seated" } } @if let Some(standing) = &reign.standing { span.dim { ", " (standing) } } }
                td { (day(&reign.since)) }
                td { @if let Some(until) = &reign.until { (day(until)) } @else { span.badge.gold { "reigning" } } }
                td.n { (reign.days) }
                td.n { (reign.defenses) }
            }
        }
    };
    let body = html! {
        h1 { "Reigns" }
        @if reigns.total == 0 { (empty("No king yet", "The operator seats the first one.")) } @else {
            (table("Reigns", &["King", "Bundle", "Crowned in", "From", "Until", "#Days", "#Defences"], rows))
            (ask.pager("/reigns", &reigns))
        }
    };
    Ok(Content::new("Reigns", "/reigns", body))
}
