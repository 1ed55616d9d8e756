//! Gives a new file the line ends that `.gitattributes` asks for.

use std::path::Path;

use globset::GlobBuilder;
use joust_core::{Changes, File};

use crate::tree::{self, Tree, UNCHANGED};

/// An edited file keeps the line ends that its checkout gave it.
pub fn convert(mut changes: Changes, checkout: &Path) -> Changes {
    let base = Tree::new(checkout, &UNCHANGED);
    let paths = changes
        .keys()
        .filter(|path| !checkout.join(path).exists() && wants_crlf(base, path.as_str()));
    for path in Vec::from_iter(paths.cloned()) {
        if let Some(Some(File::Regular { bytes, .. })) = changes.get_mut(&path)
            && !bytes.contains(&0)
            && !bytes.contains(&b'\r')
        {
            *bytes = Vec::from_iter(bytes.split(|byte| *byte == b'\n')).join(&b"\r\n"[..]);
        }
    }
    changes
}

/// The last line that matches decides, and the files of inner folders come last. Only the base's
/// are read, so that a diff cannot ask for any amount of matching.
fn wants_crlf(base: Tree, path: &str) -> bool {
    let mut is_crlf = false;
    let mut is_text = true;
    for folder in tree::folders(path) {
        let rules = base.text(&format!("{folder}.gitattributes")).unwrap_or_default();
        for line in rules
            .lines()
            .filter(|line| ["eol", "text", "binary"].iter().any(|it| line.contains(it)))
        {
            let mut words = line.split_whitespace();
            let pattern = words.next().unwrap_or_default();
            let subject =
                if pattern.contains('/') { &path[folder.len()..] } else { tree::name(path) };
            let glob =
                GlobBuilder::new(pattern.trim_start_matches('/')).literal_separator(true).build();
            if glob.is_ok_and(|glob| glob.compile_matcher().is_match(subject)) {
                for word in words {
                    match word {
                        "eol=crlf" | "eol=lf" | "-eol" | "!eol" => is_crlf = word == "eol=crlf",
                        "text" | "text=auto" | "-text" | "binary" => {
                            is_text = word.starts_with("text")
                        }
                        _ => {}
                    }
                }
            }
        }
    }
    is_crlf && is_text
}
