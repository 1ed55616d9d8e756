//! Questions, answers and evidence, of any pack.

use console::style;
use joust_core::text;
use joust_pack::{Body, Item, Part, Picture};

use crate::output::say;

pub fn parts(parts: &[Part]) {
    for Part { title, body } in parts {
        say!("\n{}", style(text::one_line(title, 200)).bold());
        match body {
            Body::Prose(text) | Body::Code(text) => say!("{}", text::printable(text).trim_end()),
            Body::Diff(text) => diff(text),
            Body::Image(Picture { size: [width, height], .. }) => {
                say!("{width} by {height} pixels; --output saves it.")
            }
            Body::Items(items) => items.iter().for_each(item),
        }
    }
}

fn item(Item { name, passed, note, text }: &Item) {
    let mark = match passed {
        Some(true) => style("+").green(),
        Some(false) => style("-").red(),
        None => style("*"),
    };
    say!("{mark} {}  {}", text::one_line(name, 300), style(text::one_line(note, 300)).dim());
    text::printable(text).trim().lines().for_each(|line| say!("    {line}"));
}

pub fn diff(diff: &str) {
    for line in text::printable(diff).lines() {
        let line = match line.as_bytes().first() {
            Some(b'+') => style(line).green(),
            Some(b'-') => style(line).red(),
            Some(b'@') => style(line).cyan(),
            _ => style(line),
        };
        say!("{line}");
    }
}
