//! Adds to a `joust.toml` that its owner may have rearranged, and keeps their comments.

use joust_core::{Error, LaneName, Result, text};
use toml_edit::{DocumentMut, Key};

/// The name of a lane's table, quoted as TOML needs.
pub fn heading(lane: &LaneName) -> String {
    format!("lanes.{}", Key::new(lane.as_str()))
}

/// `settings`, with the tables of `addition` after its own. It must have none of them already.
pub fn with_tables(settings: &str, addition: &str) -> Result<String> {
    let parse = |text: &str| {
        text.parse::<DocumentMut>()
            .map_err(|error| Error::input(text::one_line(error.message(), 300), "correct the TOML"))
    };
    let mut document = parse(settings)?;
    // An inline table cannot be added to under a heading.
    if let Some(lanes) = document.get_mut("lanes").filter(|lanes| lanes.is_inline_table()) {
        *lanes = std::mem::take(lanes).into_table().map_or_else(|item| item, Into::into);
    }
    Ok(parse(&format!("{document}\n{addition}"))?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_is_added_however_the_others_are_written() {
        let addition = format!("[{}]\npack = 'audit'\n", heading(&"a.b".parse().unwrap()));
        for lanes in ["[lanes.main]\npack = 'patch'", "lanes = { main = { pack = 'patch' } }"] {
            let joined = with_tables(&format!("# Mine.\n{lanes}"), &addition).unwrap();
            let table: toml::Table = joined.parse().unwrap();
            assert_eq!(table["lanes"]["main"]["pack"].as_str(), Some("patch"));
            assert_eq!(table["lanes"]["a.b"]["pack"].as_str(), Some("audit"));
            assert!(joined.contains("# Mine."), "{joined}");
        }
    }
}
