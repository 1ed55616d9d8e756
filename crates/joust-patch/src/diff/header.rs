//! File names in a diff's header lines.

use joust_core::{RelPath, Result};

/// The path in `rename from …`, which has no prefix.
pub fn bare(text: &str) -> Result<RelPath> {
    name(text).parse()
}

/// The paths in a `---` and `+++` pair. `None` is `/dev/null`.
pub fn pair(old: &str, new: &str) -> Result<[Option<RelPath>; 2]> {
    let names = [name(old), name(new)];
    // `diff -ru before after` names two folders where git names `a` and `b`.
    let own_prefixes = match names.each_ref().map(|name| name.split_once('/')) {
        [Some(old), Some(new)] => old.0 != new.0 && old.1 == new.1,
        _ => false,
    };
    let [old, new] = names.map(|name| match name.split_once('/') {
        _ if name == "/dev/null" => Ok(None),
        Some((prefix, path)) if own_prefixes || ["a", "b"].contains(&prefix) => {
            path.parse().map(Some)
        }
        _ => name.parse().map(Some),
    });
    Ok([old?, new?])
}

/// The path in `diff --git a/x b/x`. With two different names, later lines say what they are.
pub fn git(names: &str) -> Result<Option<RelPath>> {
    let names = names.trim();
    let Some((old, new)) =
        names.split_at_checked(names.len() / 2).filter(|(_, new)| new.starts_with(' '))
    else {
        return Ok(None);
    };
    let [old, new] = pair(old, new)?;
    Ok(new.filter(|new| old.as_ref() == Some(new)))
}

/// Drops the date that follows a tab, and undoes git's C-style quoting.
fn name(text: &str) -> String {
    let text = text.trim().split('\t').next().unwrap_or_default();
    let Some(mut rest) =
        text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).map(str::as_bytes)
    else {
        return text.to_owned();
    };
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, after)
            }
            [b'\\', byte @ (b'\\' | b'"'), after @ ..] => (*byte, after),
            // Every other escape is a control character, which no path may hold.
            [b'\\', _, after @ ..] => (0, after),
            [byte, after @ ..] => (*byte, after),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = after;
    }
}
