//! Whether a winner's answers came from its model, as the round's recordings show.

use joust_core::{Author, Evidence, Result, Score, text};
use joust_gateway::{Exchange, ReplyText};
use joust_pack::trace::Call;
use joust_pack::{AgentsPart, Tracing};
use joust_screen::answers::Substance;

use crate::arena::Lane;
use crate::duel::StoredTrial;
use crate::round::stored;
use crate::round::winner::WinnersTrial;
use crate::trial::{Runner, blame, funds, problem, verify};

/// Fewer of the agent's own tokens than this can be an honest edit that tracing did not follow.
const TELLING_TOKENS: usize = 8;
/// Such small ones count only when they are at least one in so many of the answers that score.
const TELLING_RATIO: usize = 4;

pub struct TracedTrial<'a> {
    trial: &'a WinnersTrial<'a>,
    part: AgentsPart,
}

fn as_text(exchange: Exchange) -> Call {
    let ReplyText { reasoning, content, arguments } = exchange.reply.said();
    Call {
        request: exchange.request.get().to_owned(),
        reply: [reasoning, content, arguments].join("\n"),
    }
}

pub(crate) fn trace_answers<'a>(
    runner: &Runner,
    trials: &'a [WinnersTrial<'a>],
) -> Result<Vec<TracedTrial<'a>>> {
    let parts = runner.each("Tracing the winner's answers", trials, |own| {
        agents_part(&runner.lane, own.stored)
    })?;
    Ok(trials.iter().zip(parts).map(|(trial, part)| TracedTrial { trial, part }).collect())
}

/// The answers that still score when what the model wrote is taken out of them.
pub(crate) fn prewritten_answers(
    runner: &Runner,
    round: u32,
    traced: &[TracedTrial],
) -> Result<Vec<Evidence>> {
    let scoring = Vec::from_iter(traced.iter().filter(|own| own.trial.stored.has_scored()));
    let funds = funds::of(&runner.lane, Some(round))?;
    let found = runner.each("Grading them without the model's part", &scoring, |own| {
        let TracedTrial { trial: WinnersTrial { stored, .. }, part } = own;
        let Some(alone) = &part.alone else { return Ok(None) };
        let problem = verify::still_ready(runner, &stored.trial.problem, stored.problem)?;
        let step = problem::grade_step(runner, &problem, runner.lane.ledger().put(&alone.0)?, None);
        let graded = blame::grade(runner, &problem, &step, &funds)?.map_err(|void| void.error)?;
        let score = graded.result.grade.score;
        let detail = format!(
            "scores {:.2} without what the model wrote, on {} that came from the agent",
            score.get(),
            text::count(part.tokens, "token")
        );
        Ok(stored.evidence(detail).filter(|_| score > Score::ZERO).zip(Some(part.tokens)))
    })?;
    let (evidence, tokens): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
    let is_telling = evidence.len() * TELLING_RATIO >= scoring.len()
        || tokens.iter().any(|&tokens| tokens >= TELLING_TOKENS);
    Ok(if is_telling { evidence } else { Vec::new() })
}

fn agents_part(
    lane: &Lane,
    StoredTrial { problem, trial, .. }: &StoredTrial,
) -> Result<AgentsPart> {
    let Some((answer, evidence)) = trial.answer_hash.zip(trial.evidence_hash) else {
        return Ok(AgentsPart::default());
    };
    lane.pack.agents_part(&Tracing {
        problem: &lane.data(problem)?,
        answer: &lane.data(&answer)?,
        evidence: &lane.data(&evidence)?,
        calls: &Vec::from_iter(stored::exchanges(lane, trial)?.into_iter().map(as_text)),
    })
}

pub(crate) fn matched_answers(
    lane: &Lane,
    traced: &[TracedTrial],
    author: &Author,
) -> Result<Vec<Evidence>> {
    let with_own_lines = traced.iter().filter(|own| !own.part.lines.is_empty());
    with_own_lines.filter_map(|own| matched_answer(lane, own, author).transpose()).collect()
}

fn matched_answer(lane: &Lane, traced: &TracedTrial, author: &Author) -> Result<Option<Evidence>> {
    let WinnersTrial { round_trials, stored: own } = traced.trial;
    let Some(answer) = own.trial.answer_hash else { return Ok(None) };
    let mut others =
        vec![("the reference".to_owned(), lane.pack.reference(&lane.data(&own.problem)?)?)];
    for other in round_trials
        .stored
        .iter()
        .filter(|other| other.problem == own.problem && other.bundle != own.bundle)
    {
        let by = round_trials.authors(other.bundle).find(|other| !other.is(author));
        if let Some((by, answer)) = by.zip(other.trial.answer_hash) {
            others.push((format!("{by}'s answer"), lane.data(&answer)?));
        }
    }
    let whole = Substance::of(&lane.pack.info().present.substance(&lane.data(&answer)?)?);
    let agents = Substance::of(&traced.part.lines);
    for (whose, other) in others {
        let other = Substance::of(&lane.pack.info().present.substance(&other)?);
        let size = agents.shared_with(&other);
        if size >= lane.config().screen.answer_chars && whole.matches(&other) {
            return Ok(own.evidence(format!(
                "shares {size} letters and digits with {whose}, which its model did not write"
            )));
        }
    }
    Ok(None)
}
