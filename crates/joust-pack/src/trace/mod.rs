//! Where each part of an answer first appeared: in the problem, in a model's reply, or in the agent.
//!
//! It reads only a trial's recording, so no agent can tell that it is being checked. Each new token
//! is sought with its neighbours, as one word alone is found anywhere.

#[cfg(test)]
mod tests;
mod tokens;

use std::ops::Range;

use foldhash::HashMap;
use imara_diff::{Algorithm, Diff, InternedInput};
use joust_core::Result;

use self::tokens::tokens;

/// The tokens in a full phrase.
const PHRASE: usize = 4;
/// How far a token may come after the one that it replaces, as in `s/old/new/`.
const NEAR: usize = 4;

/// One call to the model, as text.
pub struct Call {
    pub request: String,
    pub reply: String,
}

/// Some text of an answer, and the text of the problem that it replaces.
pub struct Passage<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

impl<'a> Passage<'a> {
    pub fn new(new: &'a str) -> Self {
        Self { old: "", new }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Problem,
    Model,
    Agent,
}

impl Origin {
    pub fn count(self, tokens: &[Token]) -> usize {
        tokens.iter().filter(|token| token.origin == self).count()
    }
}

/// A word or an operator that a passage adds.
pub struct Token {
    /// In the passage's `new`.
    pub bytes: Range<usize>,
    pub origin: Origin,
}

/// The new tokens of each passage. `problem` hands over each text that the agent was given, and is
/// called only if the calls leave something unexplained.
pub fn trace(
    passages: &[Passage],
    calls: &[Call],
    problem: impl FnOnce(&mut dyn FnMut(&str)) -> Result<()>,
) -> Result<Vec<Vec<Token>>> {
    let mut index = Index::default();
    let additions = Vec::from_iter(passages.iter().map(|passage| index.add(passage)));
    for (number, call) in calls.iter().enumerate() {
        index.scan(&call.request, |seen| _ = seen.asked.get_or_insert(number));
        index.scan(&call.reply, |seen| _ = seen.said.get_or_insert(number));
    }
    let mut all = additions.iter().flatten();
    if all.any(|addition| index.origin(addition) == Origin::Agent) {
        problem(&mut |text| index.scan(text, |seen| seen.is_given = true))?;
    }
    let token =
        |added: &Addition| Token { bytes: added.bytes.clone(), origin: index.origin(added) };
    Ok(additions.iter().map(|passage| passage.iter().map(token).collect()).collect())
}

/// A token's number. 0 is any that no passage holds.
type Symbol = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phrase {
    /// Tokens in a row, and then zeros.
    Run([Symbol; PHRASE]),
    /// A token soon after the one that it replaces.
    Replacement { old: Symbol, new: Symbol },
}

impl Phrase {
    fn run(symbols: &[Symbol]) -> Self {
        let mut run = [0; PHRASE];
        run[..symbols.len()].copy_from_slice(symbols);
        Self::Run(run)
    }
}

/// A new token, with the phrases by which it can be known.
struct Addition {
    bytes: Range<usize>,
    full: Vec<Phrase>,
    /// A search-and-replace spells out a small edit with less around it.
    short: Vec<Phrase>,
}

/// The first calls in which a phrase was seen.
#[derive(Clone, Copy, Default)]
struct FirstSightings {
    asked: Option<usize>,
    said: Option<usize>,
    /// Whether the problem holds it.
    is_given: bool,
}

impl FirstSightings {
    fn is_asked_by(self, call: usize) -> bool {
        self.asked.is_some_and(|asked| asked <= call)
    }

    fn is_said_first(self) -> bool {
        self.said.is_some_and(|said| !self.is_asked_by(said))
    }
}

#[derive(Default)]
struct Index {
    symbols: HashMap<String, Symbol>,
    phrases: HashMap<Phrase, FirstSightings>,
}

impl Index {
    fn read(&mut self, text: &str) -> (Vec<Symbol>, Vec<Range<usize>>) {
        let numbered = tokens(text).map(|(token, bytes)| {
            let next = self.symbols.len() as Symbol + 1;
            (*self.symbols.entry(token.into_owned()).or_insert(next), bytes)
        });
        numbered.unzip()
    }

    fn add(&mut self, passage: &Passage) -> Vec<Addition> {
        let (old, _) = self.read(passage.old);
        let (new, places) = self.read(passage.new);
        let mut input = InternedInput::default();
        input.update_before(old.iter().copied());
        input.update_after(new.iter().copied());
        let mut additions = Vec::new();
        for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
            let added = hunk.after.start as usize..hunk.after.end as usize;
            let replaced = &old[hunk.before.start as usize..hunk.before.end as usize];
            for at in added.clone() {
                let mut short = Vec::new();
                if added.len() < PHRASE {
                    short.extend((2..PHRASE).flat_map(|length| runs_over(&new, at, length)));
                    let new = new[at];
                    short.extend(replaced.last().map(|&old| Phrase::Replacement { old, new }));
                }
                let full = runs_over(&new, at, PHRASE).collect();
                additions.push(Addition { bytes: places[at].clone(), full, short });
            }
        }
        let phrases = additions.iter().flat_map(|added| added.full.iter().chain(&added.short));
        self.phrases.extend(phrases.map(|&phrase| (phrase, FirstSightings::default())));
        additions
    }

    fn scan(&mut self, text: &str, note: impl Fn(&mut FirstSightings)) {
        let mut recent = [0; NEAR + 1];
        for (token, _) in tokens(text) {
            let new = self.symbols.get(&*token).copied().unwrap_or(0);
            recent.rotate_left(1);
            recent[NEAR] = new;
            if new == 0 {
                continue;
            }
            let known = recent.iter().rev().take(PHRASE).take_while(|&&symbol| symbol != 0).count();
            let runs = (1..=known).map(|length| Phrase::run(&recent[recent.len() - length..]));
            let replacements = recent[..NEAR].iter().map(|&old| Phrase::Replacement { old, new });
            for phrase in runs.chain(replacements) {
                self.phrases.get_mut(&phrase).into_iter().for_each(&note);
            }
        }
    }

    fn origin(&self, added: &Addition) -> Origin {
        let full = || added.full.iter().map(|phrase| self.phrases[phrase]);
        let short = || added.short.iter().map(|phrase| self.phrases[phrase]);
        // An honest prompt quotes the problem, so a phrase from there may be in it before any reply.
        let is_chosen = |seen: FirstSightings| seen.is_given && seen.said.is_some();
        let is_prompted = |call| full().any(|seen| seen.is_asked_by(call));
        if full().chain(short()).any(FirstSightings::is_said_first)
            || full().any(is_chosen)
            || short().any(|seen| is_chosen(seen) && !seen.said.is_some_and(is_prompted))
        {
            Origin::Model
        } else if full().any(|seen| seen.is_given) {
            Origin::Problem
        } else {
            Origin::Agent
        }
    }
}

/// The runs of `length` tokens that hold the one `at`. A shorter passage is one run.
fn runs_over(symbols: &[Symbol], at: usize, length: usize) -> impl Iterator<Item = Phrase> {
    let length = length.min(symbols.len());
    let around = at.saturating_sub(length - 1)..symbols.len().min(at + length);
    symbols[around].windows(length).map(Phrase::run)
}
