//! The pool, the problem browser, and one problem.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::chart;
use super::parts::{command, empty, part, stat, table};
use super::words::{badge, day, thousands};
use crate::ask::Ask;
use crate::pages::content::Content;
use crate::reply::Answer;
use crate::view::ProblemRow;

const ORDERS: [(&str, &str); 3] =
    [("merged_at", "Newest"), ("difficulty", "Hardest"), ("baseline_score", "Largest fix")];

fn rows(ask: &Ask, problems: &[ProblemRow]) -> Markup {
    let rows = html! {
        @for problem in problems {
            tr {
                td.wide {
                    a href=(ask.link(&format!("/problems/{}", problem.id))) { (problem.title) }
                    @if problem.held_out { " " (badge("held_out")) }
                    div.dim { (problem.id) }
                }
                td { (problem.repo) }
                td { (problem.category) }
                td { (problem.difficulty) }
                td { @if let Some(date) = &problem.date { (day(date)) } }
            }
        }
    };
    table("Problems", &["Problem", "Repository", "Category", "Difficulty", "Date"], rows)
}

fn filters(ask: &Ask) -> Markup {
    let select = |name: &str, label: &str, usual: &str, options: Vec<(&str, &str)>| {
        html! {
            label { (label)
                select name=(name) {
                    option value="" { (usual) }
                    @for (value, shown) in options { option value=(value) selected[value == ask.text(name)] { (shown) } }
                }
            }
        }
    };
    let categories =
        ask.known.pool.counts.categories.keys().take(100).map(|name| (&**name, &**name));
    html! {
        form.filters role="search" action=(ask.link("/problems")) {
            label.grow { "Search" input type="search" name="q" value=(ask.text("q")) maxlength="200" placeholder="Title, repository or id"; }
            label { "Repository" input name="repo" value=(ask.text("repo")) maxlength="200" size="14"; }
            (select("cat", "Category", "Any", categories.collect()))
            (select("difficulty", "Difficulty", "Any", ["easy", "medium", "hard"].map(|name| (name, name)).into()))
            (select("sort", "Order", "By id", ORDERS.into()))
            button { "Search" }
        }
    }
}

pub fn list(ask: &Ask) -> Answer<Content> {
    let found = ask.seen().problems(ask.filter(), ask.page());
    let body = html! {
        h1 { "Practice problems" }
        @if ask.known.pool.counts.public == 0 && !ask.is_operator() {
            (empty("No problem is public", "The pool is empty, or all of it is kept for crowns."))
        } @else {
            @if ask.export.is_none() { (filters(ask)) }
            @if found.total == 0 { (empty("Nothing matches", html! { "Try fewer words, or " a href=(ask.link("/problems")) { "clear the filters" } "." })) } @else {
                p.dim role="status" { (thousands(found.total)) @if found.total == 1 { " problem" } @else { " problems" } }
                (rows(ask, &found.items))
                (ask.pager("/problems", &found))
            }
        }
    };
    Ok(Content::new("Problems", "/problems", body))
}

pub fn one(ask: &Ask) -> Answer<Content> {
    let problem = ask.seen().whole_problem(ask.text("id"))?;
    let ProblemRow { id, title, repo, category, difficulty, date, held_out } = &problem.listed;
    let body = html! {
        p.eyebrow { (id) @if *held_out { " " (badge("held_out")) } }
        h1 { (title) }
        p.lede { (repo) " · " (category) " · " (difficulty) @if let Some(date) = date { " · " (day(date)) } }
        section.card { @for own in &problem.question { (part(own)) } }
        section { h2 { "Try it" } (command(&format!("joust run --lane {} --problem {id} --agent AGENT --score", ask.known.lane.name))) }
        @if let Some(reference) = &problem.reference {
            section { details { summary { "The reference" } @for own in reference { (part(own)) } } }
        }
    };
    Ok(Content::new(title, "/problems", body))
}

fn counted(title: &str, counts: &BTreeMap<String, usize>) -> Markup {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let rows = html! {
        @for (name, count) in counts.iter().take(15) {
            tr { td { (name) } td.n { (thousands(count)) } td.fill { (chart::bar(**count as f64 / *counts[0].1 as f64)) } }
        }
    };
    table(title, &[title, "#Problems", "Against the largest"], rows)
}

pub fn pool(ask: &Ask) -> Answer<Content> {
    let pool = ask.seen().pool();
    let body = html! {
        h1 { "The pool" }
        p.lede { "Anyone may practise on the public problems. Where some are held out, crowns are decided on those alone." }
        dl.stats.card {
            (stat("Problems", thousands(pool.problems)))
            (stat("Public", thousands(pool.public)))
            (stat("Held out", thousands(pool.held_out)))
            (stat("Public repositories", thousands(pool.repos)))
        }
        @if pool.problems == 0 { (empty("The pool is empty", html! { "The operator fills it with " code { "joust pool import" } "." })) }
        @if pool.public > 0 {
            section.columns.even { (counted("Category", &pool.by_category)) (counted("Difficulty", &pool.by_difficulty)) }
            section { (counted("Repository", &pool.by_repo)) }
        }
        @if !pool.shard.is_empty() {
            section {
                h2 { "This week's shard" }
                p.dim { "What " code { "joust eval" } " practises on. The week ends on " (pool.next_rotation) "." }
                (rows(ask, &pool.shard[..pool.shard.len().min(100)]))
            }
        }
    };
    Ok(Content::new("The pool", "/pool", body))
}
