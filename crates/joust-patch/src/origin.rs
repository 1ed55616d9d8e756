//! What is left of a diff without the lines that the model wrote.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use fs_err as fs;
use joust_core::{ErrorKind, File, RelPath, Result};
use joust_pack::trace::{
    Origin, Passage, Token, {self},
};
use joust_pack::{AgentsPart, Data, Tracing};
use regex::{Captures, Regex};

use crate::edits::base_file;
use crate::problem::PatchProblem;
use crate::tree::regular_files;
use crate::{Answer, Evidence, PatchPack, diff, formats};

/// A string, which is kept, or else a comment.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|(?:^|[ \t])(?:#|//)(?: .*)?$"#)
        .expect("the pattern is valid")
});

struct ChangedFile {
    path: RelPath,
    base: Option<File>,
    old: String,
    new: String,
    /// Both, with spaces in place of their comments, which score nothing.
    code: [String; 2],
    hunks: Vec<[Range<usize>; 2]>,
}

pub fn agents_part(pack: &PatchPack, tracing: &Tracing) -> Result<AgentsPart> {
    let PatchProblem { issue_title, issue_body, .. } = tracing.problem.parse()?;
    let checkout = formats::checkout(pack, tracing.problem.parse()?)?;
    let files = changed_files(&tracing.answer.parse()?, &checkout)?;
    let passages = Vec::from_iter(files.iter().flat_map(ChangedFile::passages));
    let traced = trace::trace(&passages, tracing.calls, |read| {
        read(&issue_title);
        read(&issue_body);
        for path in regular_files(&checkout)? {
            diff::as_text(&fs::read(checkout.join(path))?).into_iter().for_each(&mut *read);
        }
        Ok(())
    })?;

    let Evidence { ignored, .. } = tracing.evidence.parse()?;
    let mut part = AgentsPart::default();
    let mut alone = String::new();
    let mut rest = traced.as_slice();
    for file in &files {
        let hunks = rest.split_off(..file.hunks.len()).expect("each hunk was traced");
        let tokens: usize = hunks.iter().map(|tokens| Origin::Agent.count(tokens)).sum();
        // A Rust file is listed as ignored when only its tests were.
        let is_ignored = ignored.contains(&file.path) && !file.path.as_str().ends_with(".rs");
        if tokens > 0 && !is_ignored {
            let text = File::plain(file.without_model(hunks, &mut part.lines));
            alone.extend(diff::section(&file.path, file.base.as_ref(), Some(&text)));
            part.tokens += tokens;
        }
    }
    part.alone = (part.tokens > 0).then(|| Data::of(&Answer::from_diff(alone)));
    Ok(part)
}

fn changed_files(answer: &Answer, checkout: &Path) -> Result<Vec<ChangedFile>> {
    let changes = match diff::changes(&answer.diff, checkout) {
        Err(error) if error.kind == ErrorKind::Input => return Ok(Vec::new()),
        other => other?,
    };
    let text = |file: &File| String::from_utf8_lossy(file.bytes()).into_owned();
    let mut files = Vec::new();
    for (path, file) in changes {
        let Some(new) = file.as_ref().map(text) else { continue };
        let base = base_file(checkout, &path)?;
        let old = base.as_ref().map(text).unwrap_or_default();
        let code = [&old, &new].map(|text| without_comments(text));
        files.push(ChangedFile {
            hunks: diff::changed_lines(&old, &new),
            path,
            base,
            old,
            new,
            code,
        });
    }
    Ok(files)
}

fn without_comments(text: &str) -> String {
    let blank = |found: &Captures| match found.get(1) {
        Some(string) => string.as_str().to_owned(),
        None => " ".repeat(found[0].len()),
    };
    COMMENT.replace_all(text, blank).into_owned()
}

impl ChangedFile {
    fn passages(&self) -> impl Iterator<Item = Passage<'_>> {
        let [before, after] = &self.code;
        let hunks = self.hunks.iter().cloned();
        hunks.map(|[old, new]| Passage { old: &before[old], new: &after[new] })
    }

    /// A line that both had a hand in stays, or the model's words could be padding on every line.
    fn without_model(&self, hunks: &[Vec<Token>], agents_lines: &mut Vec<String>) -> String {
        let mut text = String::new();
        let mut done = 0;
        for ([old, new], tokens) in self.hunks.iter().zip(hunks) {
            if Origin::Agent.count(tokens) == 0 && Origin::Model.count(tokens) > 0 {
                continue;
            }
            text += &self.old[done..old.start];
            done = old.end;
            let mut rest = tokens.as_slice();
            let mut end = 0;
            for line in self.new[new.clone()].split_inclusive('\n') {
                end += line.len();
                let own;
                (own, rest) = rest.split_at(rest.partition_point(|token| token.bytes.start < end));
                if Origin::Agent.count(own) > 0 {
                    agents_lines.push(line.to_owned());
                } else if Origin::Model.count(own) > 0 {
                    continue;
                }
                text += line;
            }
        }
        text + &self.old[done..]
    }
}
