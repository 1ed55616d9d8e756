//! What no file of a bundle may hold: compiled code, bytes that are not text, keys and answer keys.

use std::ops::Range;
use std::sync::LazyLock;

use joust_core::{Check, Finding, RelPath};
use regex::bytes::{Regex, RegexBuilder};

const COMPILED: &str = "a class dll dylib egg exe jar node o pyc pyd pyo pyz so wasm whl zip";
const MAGIC: [&[u8]; 6] =
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"PK\x03\x04", b"MZ\x90\0"];
/// Of one kind, in one file.
const MOST_FINDINGS: usize = 10;

fn pattern(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a built-in pattern is valid")
}

static CODING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\A(?:[^\r\n]*(?:\r\n|\r|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
});
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:\b|\\[nrt])(?:sk-|gh[opsu]_|github_pat_|glpat-|hf_|cpk_|gsk_|xox[abp]-)([\w-]{10,})",
        r"|\bAKIA[0-9A-Z]{16}\b|\bAIza[\w-]{35}|-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)+[\w+/]{20}",
    ))
});
/// The names of public benchmarks' answers, and what people call a stock of them.
static ANSWER_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)answer[_ ]keys?(?:\b|_)|known[_ ]solution|expected[_ ](?:findings|vulnerabilities)|ground_truth",
        r"|gold_patch|reference\.diff|scabench|curated-highs-only|hardsteer",
    ))
});

pub fn line_at(source: &[u8], offset: usize) -> usize {
    source[..offset.min(source.len())].iter().filter(|&&byte| byte == b'\n').count() + 1
}

pub fn extension(path: &RelPath) -> String {
    path.file_name().rsplit_once('.').map(|(_, last)| last.to_lowercase()).unwrap_or_default()
}

/// The file as text, with Windows' line ends and byte-order mark gone, or why it is not text.
pub fn text(path: &RelPath, bytes: &[u8]) -> Result<String, Box<Finding>> {
    let extension = extension(path);
    if COMPILED.split(' ').any(|known| known == extension)
        || MAGIC.iter().any(|magic| bytes.starts_with(magic))
    {
        let found = Check::Compiled
            .finds("it is compiled or packed, so nobody can read it", "enter its source instead");
        return Err(found.in_file(path).into());
    }
    let not_text = |offset: usize| {
        let message = format!("byte {:#04x} is not UTF-8 text", bytes[offset]);
        Box::new(
            Check::Encoding
                .finds(message, "save the file as UTF-8, or remove it")
                .at(path, line_at(bytes, offset)),
        )
    };
    let text = str::from_utf8(bytes).map_err(|error| not_text(error.valid_up_to()))?;
    if let Some(offset) = text.find('\0') {
        return Err(not_text(offset));
    }
    let text = text.trim_start_matches('\u{feff}');
    // In UTF-7, say, what reads as a comment can run.
    if let Some(named) = CODING
        .captures(text.as_bytes())
        .filter(|_| extension == "py")
        .and_then(|found| found.get(1))
    {
        let name = text[named.range()].to_lowercase().replace(['-', '_'], "");
        let agrees = ["ascii", "usascii", "latin1", "iso88591", "cp1252", "windows1252"]
            .contains(&name.as_str());
        let is_utf8 = ["utf8", "utf8sig"].contains(&name.as_str()) || (agrees && text.is_ascii());
        if !is_utf8 {
            let found = Check::Encoding.finds(
                "it declares an encoding other than UTF-8",
                "remove that comment, and save the file as UTF-8",
            );
            return Err(found.at(path, line_at(text.as_bytes(), named.start())).into());
        }
    }
    Ok(text.replace("\r\n", "\n"))
}

/// A finding never quotes the key.
pub fn secrets(path: &RelPath, bytes: &[u8]) -> Vec<Finding> {
    let keys = SECRET
        .captures_iter(bytes)
        .filter(|key| key.get(1).is_none_or(|tail| is_random(tail.as_bytes())));
    let found = Check::Secret.finds(
        "it holds what looks like a key, and a king's files are published",
        "remove the key and revoke it; the gateway supplies the model's",
    );
    keys.take(MOST_FINDINGS)
        .map(|key| found.clone().at(path, line_at(bytes, key.get_match().start())))
        .collect()
}

/// Tells a key from `sk-learn-compatible`, `hf_hub_download` and `sk-xxxxxxxx`.
fn is_random(tail: &[u8]) -> bool {
    let has = |part: &[u8], class: fn(&u8) -> bool| part.iter().any(class);
    let is_mixed = [u8::is_ascii_digit, u8::is_ascii_uppercase, u8::is_ascii_lowercase]
        .iter()
        .all(|class| has(tail, *class));
    let mut runs = tail
        .split(|byte| !byte.is_ascii_alphanumeric())
        .filter(|run| has(run, |byte| !b"xX".contains(byte)));
    (is_mixed && tail.len() >= 32)
        || runs.any(|run| run.len() >= 16 || (run.len() >= 10 && has(run, u8::is_ascii_digit)))
}

/// `comments` are in order. They do not run, and may well say what the agent does not do.
pub fn answer_keys(
    path: &RelPath,
    text: &str,
    comments: impl FnOnce() -> Vec<Range<usize>>,
) -> Vec<Finding> {
    let mut words = ANSWER_KEY.find_iter(text.as_bytes()).peekable();
    let comments = words.peek().map(|_| comments()).unwrap_or_default();
    let is_comment = |offset: usize| {
        comments
            .get(comments.partition_point(|comment| comment.end <= offset))
            .is_some_and(|comment| comment.contains(&offset))
    };
    let finding = |word: regex::bytes::Match| {
        let message =
            format!("`{}` suggests that it carries or looks for answers", &text[word.range()]);
        Check::AnswerKey
            .finds(message, "remove it, or wait for the operator to read it")
            .at(path, line_at(text.as_bytes(), word.start()))
    };
    words.filter(|word| !is_comment(word.start())).take(MOST_FINDINGS).map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_told_from_words() {
        let found = |line: &str| secrets(&RelPath::known("agent.py"), line.as_bytes()).len();
        for line in [
            "# risk-assessment",
            "# task-decomposition-1234567890",
            "x = 'sk-learn-compatible'",
            "hf_hub_download = 1",
            "x = 'sk-xxxxxxxxxxxxxxxxxxxx'",
        ] {
            assert_eq!(found(line), 0, "{line}");
        }
        for (start, tail) in [
            ("sk-", "a1b2c3d4e5"),
            ("ghp_", &"Q".repeat(36)),
            ("cpk_", &"0f".repeat(16)),
            ("AKIA", &"Z7".repeat(8)),
        ] {
            assert_eq!(found(&format!("# {start}{tail}")), 1, "{start}");
        }
    }
}
