//! What is left of a report's credited findings without the model's words.

use fs_err as fs;
use joust_core::Result;
use joust_pack::trace::{Origin, Passage, Token};
use joust_pack::{AgentsPart, Data, Tracing, trace};

use crate::answer::sentences;
use crate::grade::Evidence;
use crate::task::AuditTask;
use crate::{Answer, AuditPack, Finding};

/// Beside the model's words, fewer of the agent's than this are only a frame for them.
const FEWEST_WORDS: usize = 8;

pub fn agents_part(pack: &AuditPack, tracing: &Tracing) -> Result<AgentsPart> {
    let Evidence { matches, .. } = tracing.evidence.parse()?;
    let findings = tracing.answer.parse::<Answer>()?.vulnerabilities;
    let texts =
        findings.iter().flat_map(|finding| [&finding.title, &finding.description, &finding.proof]);
    let passages = Vec::from_iter(texts.map(|text| Passage::new(text)));
    let traced = trace::trace(&passages, tracing.calls, |read| {
        let tree = AuditTask::prepare(pack, tracing.problem)?.tree();
        for entry in ignore::WalkBuilder::new(tree).standard_filters(false).build() {
            let entry = entry.map_err(std::io::Error::other)?;
            if entry.path().is_file() {
                read(&fs::read_to_string(entry.path())?);
            }
        }
        Ok(())
    })?;

    let mut part = AgentsPart::default();
    let mut alone = Answer::default();
    for (place, (finding, tokens)) in findings.iter().zip(traced.chunks(3)).enumerate() {
        let count = |origin: Origin| tokens.iter().map(|text| origin.count(text)).sum::<usize>();
        let words = count(Origin::Agent);
        if words == 0 || (words < FEWEST_WORDS && count(Origin::Model) > 0) {
            continue;
        }
        let own = Finding {
            title: without_model(&finding.title, &tokens[0]),
            description: without_model(&finding.description, &tokens[1]),
            proof: without_model(&finding.proof, &tokens[2]),
            ..finding.clone()
        };
        part.lines.extend(sentences(&own));
        if matches.contains(&Some(place)) {
            part.tokens += words;
            alone.vulnerabilities.push(own);
        }
    }
    part.alone = (part.tokens > 0).then(|| Data::of(&alone));
    Ok(part)
}

fn without_model(text: &str, tokens: &[Token]) -> String {
    let mut kept = String::new();
    let mut from = 0;
    for run in tokens.chunk_by(|a, b| a.origin == b.origin) {
        if run[0].origin == Origin::Model {
            kept += &text[from..run[0].bytes.start];
            from = run[run.len() - 1].bytes.end;
        }
    }
    kept + &text[from..]
}
