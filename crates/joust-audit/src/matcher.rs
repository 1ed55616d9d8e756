//! Matching with no model: by the words that two findings share, and the code that they name.
//!
//! Reports are checked by repeating this, so a change to any figure is a new version of the pack.

use std::collections::{BTreeMap, BTreeSet};

use crate::Finding;
use crate::pairing::{Pairs, canonical, most_pairs};

const THRESHOLD: f64 = 0.30;
/// Factors for a key that does not name the report's file, and its function.
const UNNAMED: [f64; 2] = [0.7, 0.85];
/// What follows is mostly a proof of concept.
const DESCRIPTION_CHARS: usize = 1200;
const TITLE_WEIGHT: u32 = 2;
const STEM: usize = 6;
/// A longer word is taken to be several that have lost their spaces.
const LONGEST_WORD: usize = 14;

const COMMON: &str = "about after all allow allows also and any are attack becaus been before being but call called \
    calls can cause causes code contra could does due each for from functi had has have here howeve impact into \
    issue its lead leadin leads may more not only other return should since sol such than that the their them then \
    there these they this those throug uint use used user users uses using via vulner was were when where which \
    while who will with withou would";

type Stem = [u8; STEM];
type Counts = BTreeMap<Stem, u32>;

fn stem(word: &str) -> Stem {
    let word = word.as_bytes();
    let plural = word.len() > 3 && word.ends_with(b"s") && !word.ends_with(b"ss");
    let mut stem = Stem::default();
    stem.iter_mut()
        .zip(&word[..word.len() - usize::from(plural)])
        .for_each(|(to, from)| *to = from.to_ascii_lowercase());
    stem
}

/// Runs of letters, split where a capital follows a small letter. Of a link, only its end counts.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let chunks = text.split_whitespace().map(|chunk| match chunk.contains("://") {
        true => chunk.rsplit('/').next().unwrap_or_default(),
        false => chunk,
    });
    let runs = chunks.flat_map(|chunk| chunk.split(|c: char| !c.is_ascii_alphabetic()));
    let parts = runs.flat_map(|run| {
        run.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()))
    });
    parts.filter(|part| part.len() > 2).filter_map(|part| str::from_utf8(part).ok())
}

fn weighted_words(finding: &Finding) -> impl Iterator<Item = (&str, u32)> {
    let description =
        &finding.description[..finding.description.floor_char_boundary(DESCRIPTION_CHARS)];
    let title = words(&finding.title).map(|word| (word, TITLE_WEIGHT));
    title.chain(words(description).chain(words(&finding.location)).map(|word| (word, 1)))
}

fn count(findings: &[&Finding]) -> Vec<Counts> {
    let common = BTreeSet::from_iter(COMMON.split_whitespace().map(stem));
    let mut all = vec![Counts::new(); findings.len()];
    let mut joined = Vec::new();
    for (place, finding) in findings.iter().enumerate() {
        for (word, weight) in weighted_words(finding) {
            if word.len() > LONGEST_WORD {
                joined.push((place, word, weight));
            } else if !common.contains(&stem(word)) {
                *all[place].entry(stem(word)).or_default() += weight;
            }
        }
    }
    let known = BTreeSet::from_iter(all.iter().flat_map(Counts::keys).copied());
    for (place, word, weight) in joined {
        let windows = (0..word.len())
            .flat_map(|start| (4..=STEM).filter_map(move |size| word.get(start..start + size)));
        for found in BTreeSet::from_iter(windows.map(stem).filter(|stem| known.contains(stem))) {
            *all[place].entry(found).or_default() += weight;
        }
    }
    all
}

/// TF-IDF over both lists, at unit length.
fn vectors(findings: &[&Finding]) -> Vec<BTreeMap<Stem, f64>> {
    let all = count(findings);
    let mut spread = Counts::new();
    all.iter().flat_map(Counts::keys).for_each(|stem| *spread.entry(*stem).or_default() += 1);
    let vector = |counts: &Counts| {
        let weight = |(stem, &count): (&Stem, &u32)| {
            // Any shared word is in two findings, which must not make it weigh less than the rest.
            let rarity = libm::log(1.0 + (all.len() + 1) as f64 / f64::from(spread[stem].max(2)));
            (*stem, (1.0 + libm::log(count.into())) * rarity)
        };
        let mut vector = BTreeMap::from_iter(counts.iter().map(weight));
        let length = vector.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        vector.values_mut().for_each(|weight| *weight /= length);
        vector
    };
    all.iter().map(vector).collect()
}

/// The names of a finding's file, and then of its functions, in lower case.
fn named(finding: &Finding) -> [Vec<String>; 2] {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let file = finding.file.rsplit('/').next().and_then(|name| name.split('.').next());
    let starts_small = |name: &&str| name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_');
    let is_code = |name: &&str| name.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    let called = [&finding.title, &finding.location].into_iter().flat_map(|text| {
        text.match_indices('(').filter_map(|(end, _)| text[..end].rsplit(|c| !is_name(c)).next())
    });
    // A location of a word or two is all names. In a longer one, only some words look like code.
    let is_terse = finding.location.split_whitespace().count() <= 2;
    let located = finding.location.split(|c| !is_name(c)).filter(|name| is_terse || is_code(name));
    let functions = finding
        .title
        .split(|c| !is_name(c))
        .filter(is_code)
        .chain(located)
        .chain(called)
        .filter(starts_small);
    [Vec::from_iter(file), functions.collect()].map(|names| {
        let names = names.into_iter().map(|name| name.trim_matches('_').to_lowercase());
        names.filter(|name| name.len() > 3).take(20).collect()
    })
}

pub fn pair(expected: &[Finding], reported: &[Finding]) -> Pairs {
    let vectors = vectors(&Vec::from_iter(expected.iter().chain(reported)));
    let (known, claimed) = vectors.split_at(expected.len());
    let names = Vec::from_iter(reported.iter().map(named));
    let order = canonical(reported);
    let mut edges = Vec::new();
    for from in canonical(expected) {
        let text = expected[from].squeezed();
        for &to in &order {
            let shared = claimed[to]
                .iter()
                .filter_map(|(stem, weight)| Some(known[from].get(stem)? * weight));
            let is_unnamed =
                |(names, _): &(&Vec<String>, f64)| !names.iter().any(|name| text.contains(name));
            let likeness = match shared.sum::<f64>() {
                _ if expected[from] == reported[to] => 1.0,
                cosine if cosine < THRESHOLD => continue,
                cosine => names[to]
                    .iter()
                    .zip(UNNAMED)
                    .filter(is_unnamed)
                    .fold(cosine, |likeness, (_, factor)| likeness * factor),
            };
            edges.extend((likeness >= THRESHOLD).then_some((likeness, (from, to))));
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    most_pairs(
        &Vec::from_iter(edges.into_iter().map(|(_, edge)| edge)),
        expected.len(),
        reported.len(),
    )
}
