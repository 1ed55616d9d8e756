//! What is kept of a bundle to recognise it by.
//!
//! Two hashes say whether two bundles are the same program. Marks say how much they share: they are
//! winnowed hashes of short runs of syntax and of words, as in MOSS.

use joust_core::RelPath;

use crate::contents::extension;
use crate::hash::{self, pair};
use crate::plain;
use crate::python::{LiveCode, Program, Reading, essence};

/// Changes whenever a bundle could get another fingerprint, so that stored ones are made again.
pub const VERSION: u32 = 2;
/// The length of a run, and how many runs in a row get at least one mark.
const SYNTAX: (usize, usize) = (14, 5);
const WORDS: (usize, usize) = (6, 1);
const SAMPLE: usize = 48;
const STRIDE: usize = 32;

/// In order, with no repeats.
#[derive(Clone, Default)]
pub struct Marks(Vec<u32>);

#[derive(Clone)]
pub struct Fingerprint {
    /// Equal only if nothing that runs differs.
    pub sure: u64,
    /// Also equal if what differs could matter, but is hardly there for that.
    pub likely: u64,
    pub marks: Marks,
    /// Of the libraries that it holds. They are not stored, so no later bundle is held against them.
    pub libraries: Marks,
}

/// Enough of a fingerprint to tell whether the rest is worth loading.
pub struct Sketch {
    pub sure: u64,
    pub likely: u64,
    /// How many marks it has that are not public, and the least of those.
    size: u32,
    sample: Marks,
}

pub(crate) struct Sources<'a> {
    pub program: &'a Program<'a>,
    pub arguments: &'a [String],
    /// The files that are not parsed Python.
    pub others: &'a [(&'a RelPath, String)],
    /// Whether only its Python can tell what opens the other files.
    pub is_all_python: bool,
}

impl Fingerprint {
    pub(crate) fn of(sources: &Sources) -> Self {
        let [sure, likely] =
            [Reading::Sure, Reading::Likely].map(|reading| LiveCode::of(sources.program, reading));
        let command = hash::all(sources.arguments.iter().map(hash::of));
        let mut hashes = [&sure, &likely].map(|live| pair(command, essence(live)));
        let mut marks = Vec::new();
        likely.outlines().iter().for_each(|outline| winnow(outline, SYNTAX, &mut marks));
        likely.texts().for_each(|text| mark_words(text, &mut marks));

        let mut libraries = Vec::new();
        let names = Names::of(sure.texts().chain(sources.arguments.iter().map(String::as_str)));
        for (path, text) in sources.others.iter().filter(|(path, _)| !plain::is_documentation(path))
        {
            let is_used = names.hold(path) || !sources.is_all_python;
            let is_library = plain::is_library(path);
            if is_used || is_library || sources.program.finds_own_folder {
                hashes[0] = hashes[0]
                    .wrapping_add(pair(hash::of(path.as_str()), hash::of(text.trim_end())));
            }
            if is_library {
                mark_file(path, text, &mut libraries);
            } else if is_used {
                hashes[1] = hashes[1].wrapping_add(mark_file(path, text, &mut marks));
            }
        }
        Self {
            sure: hashes[0],
            likely: hashes[1],
            marks: marks.into_iter().collect(),
            libraries: libraries.into_iter().collect(),
        }
    }

    pub fn sketch(&self, public: &Marks) -> Sketch {
        let Marks(mut sample) = self.marks.without(public);
        let size = sample.len() as u32;
        sample.truncate(SAMPLE);
        Sketch { sure: self.sure, likely: self.likely, size, sample: Marks(sample) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        pack([self.sure, self.likely], &self.marks.0)
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        unpack(bytes).map(|([sure, likely], marks)| Self {
            sure,
            likely,
            marks: Marks(marks),
            libraries: Marks::default(),
        })
    }
}

impl Sketch {
    /// Roughly, how much of the smaller of it and `marks` is in the other.
    pub fn likeness(&self, marks: &Marks) -> f64 {
        let hits = self.sample.shared(marks);
        let shared = hits as f64 * f64::from(self.size) / self.sample.len().max(1) as f64;
        shared / marks.len().min(self.size as usize).max(1) as f64
    }

    pub fn size(&self) -> usize {
        self.size as usize
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        pack([self.sure, self.likely], &[&self.sample.0[..], &[self.size]].concat())
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let ([sure, likely], mut sample) = unpack(bytes)?;
        Some(Self { sure, likely, size: sample.pop()?, sample: Marks(sample) })
    }
}

fn pack(hashes: [u64; 2], numbers: &[u32]) -> Vec<u8> {
    let numbers = numbers.iter().flat_map(|number| number.to_le_bytes());
    hashes.into_iter().flat_map(u64::to_le_bytes).chain(numbers).collect()
}

fn unpack(bytes: &[u8]) -> Option<([u64; 2], Vec<u32>)> {
    let (sure, rest) = bytes.split_first_chunk()?;
    let (likely, rest) = rest.split_first_chunk()?;
    let numbers = rest.as_chunks().0.iter().map(|number| u32::from_le_bytes(*number));
    Some(([*sure, *likely].map(u64::from_le_bytes), numbers.collect()))
}

impl FromIterator<u32> for Marks {
    fn from_iter<I: IntoIterator<Item = u32>>(marks: I) -> Self {
        let mut marks = Vec::from_iter(marks);
        marks.sort_unstable();
        marks.dedup();
        Self(marks)
    }
}

impl Marks {
    pub fn union<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        all.into_iter().flat_map(|marks| &marks.0).copied().collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        Self(
            self.beside(other)
                .filter_map(|(mark, is_shared)| (!is_shared).then_some(mark))
                .collect(),
        )
    }

    pub fn shared(&self, other: &Self) -> usize {
        self.beside(other).filter(|&(_, is_shared)| is_shared).count()
    }

    /// Each mark, and whether `other` has it. Both are in order, so one pass is enough.
    fn beside<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (u32, bool)> + 'a {
        let mut rest = other.0.as_slice();
        self.0.iter().map(move |&mark| {
            // A long way, as when `other` is much the larger, is halved rather than walked.
            let passed = match rest.get(STRIDE) {
                Some(&far) if far < mark => rest.partition_point(|&less| less < mark),
                _ => rest.iter().take_while(|&&less| less < mark).count(),
            };
            rest = &rest[passed..];
            (mark, rest.first() == Some(&mark))
        })
    }

    pub fn hash(&self) -> u64 {
        hash::of(pack([0, 0], &self.0))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// The parts of a program's strings that could be, or end, the name of one of its own files.
struct Names<'a>(std::collections::HashSet<&'a str>);

impl<'a> Names<'a> {
    fn of(texts: impl Iterator<Item = &'a str>) -> Self {
        let paths = texts.filter(|text| text.len() < 200 && !text.contains('\n'));
        Self(paths.flat_map(|path| path.split(['/', ' ', '*'])).collect())
    }

    fn hold(&self, path: &RelPath) -> bool {
        let name = path.file_name();
        let ending = format!(".{}", extension(path));
        let stem = name.strip_suffix(&ending).unwrap_or(name);
        path.as_str().split('/').chain([stem, &ending]).any(|part| self.0.contains(part))
    }
}

/// Gives a hash of the file that its layout and comments do not change.
fn mark_file(path: &RelPath, text: &str, marks: &mut Vec<u32>) -> u64 {
    let Some(code) = plain::lex(path, text) else {
        mark_words(text, marks);
        return hash::all(text.split_whitespace().map(hash::of));
    };
    winnow(&code.outline, (2 * SYNTAX.0, SYNTAX.1), marks);
    code.texts.iter().for_each(|text| mark_words(text, marks));
    code.essence
}

fn mark_words(text: &str, marks: &mut Vec<u32>) {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    winnow(&Vec::from_iter(words.map(hash::of)), WORDS, marks);
}

/// Keeps the least hash of each window, so that a long enough shared stretch shares a mark
/// wherever it stands.
fn winnow(tokens: &[u64], (run, window): (usize, usize), marks: &mut Vec<u32>) {
    let bytes = Vec::from_iter(tokens.iter().flat_map(|token| token.to_le_bytes()));
    let runs = Vec::from_iter(bytes.windows(8 * run).step_by(8).map(hash::of));
    let least =
        runs.windows(window.min(runs.len()).max(1)).filter_map(|window| window.iter().min());
    // The low half, which choosing the least has not skewed.
    marks.extend(least.map(|&hash| hash as u32));
}
