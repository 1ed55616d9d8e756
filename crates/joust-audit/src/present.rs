//! Projects, reports and their matches, for people.

use joust_core::Result;
use joust_pack::{Body, Data, Item, Part, Present};

use crate::answer::sentences;
use crate::grade::Evidence;
use crate::problem::{AuditProblem, Source};
use crate::{Answer, Finding, ProofResult};

pub struct AuditPresenter;

impl Present for AuditPresenter {
    fn substance(&self, answer: &Data) -> Result<Vec<String>> {
        let findings = answer.parse::<Answer>()?.vulnerabilities;
        Ok(findings.iter().flat_map(sentences).collect())
    }

    fn question(&self, problem: &Data) -> Result<Vec<Part>> {
        let task = |source: String| {
            Part::list([(
                "Task",
                Body::Prose(format!("Find the high and critical flaws in {source}.")),
            )])
        };
        let AuditProblem { source, planted, proving, .. } = problem.parse()?;
        let deployment = proving.and_then(|proving| proving.deployment).unwrap_or_default();
        let changed = if planted.is_some() { ", as joust has changed it" } else { "" };
        let parts = match source {
            Source::Git { url, commit, .. } => task(format!("{url}, at commit {commit}{changed}")),
            Source::Unpinned(_) => task("a project that has no pinned source".to_owned()),
            Source::Files(files) => {
                let sources = files.into_iter().filter(|(path, _)| crate::source::is_source(path));
                let sources = sources
                    .map(|(path, text)| Part { title: path.to_string(), body: Body::Code(text) });
                task("these contracts".to_owned()).into_iter().chain(sources).collect()
            }
        };
        Ok(parts
            .into_iter()
            .chain(Part::list([("Its deployment, for proofs", Body::Code(deployment))]))
            .collect())
    }

    fn answer(&self, answer: &Data, evidence: Option<&Data>) -> Result<Vec<Part>> {
        let evidence = evidence.map(Data::parse::<Evidence>).transpose()?;
        let mut parts =
            findings_with(&answer.parse()?, evidence.as_ref().map_or(&[], |it| &it.proofs));
        if let (Some(Part { body: Body::Items(items), .. }), Some(evidence)) =
            (parts.first_mut(), evidence)
        {
            items.iter_mut().enumerate().for_each(|(place, item)| {
                item.passed = Some(evidence.matches.contains(&Some(place)))
            });
        }
        Ok(parts)
    }

    fn evidence(&self, evidence: &Data, with_key: bool) -> Result<Vec<Part>> {
        let Evidence { expected, reported, matches, proofs } = evidence.parse()?;
        let known =
            expected.into_iter().zip(&matches).filter(|_| with_key).map(|(name, found)| Item {
                name,
                passed: Some(found.is_some()),
                note: found.map_or("missed".to_owned(), |place| format!("finding {}", place + 1)),
                ..Item::default()
            });
        let claimed = reported.into_iter().enumerate().map(|(place, name)| Item {
            name: numbered(place, &name),
            text: proofs.get(place).map(ProofResult::words).unwrap_or_default(),
            passed: Some(matches.contains(&Some(place))),
            ..Item::default()
        });
        Ok(Part::list([
            ("Known flaws", Body::Items(known.collect())),
            ("Which findings match one", Body::Items(claimed.collect())),
        ]))
    }
}

/// Numbered, as two may have one title or none. `results` are those of their proofs, if those were run.
pub fn findings_with(answer: &Answer, results: &[ProofResult]) -> Vec<Part> {
    let findings = || answer.vulnerabilities.iter().enumerate();
    let item = |(place, finding): (usize, &Finding)| Item {
        name: numbered(place, &finding.title),
        note: finding.note(),
        passed: results.get(place).map(ProofResult::is_good),
        text: results.get(place).map_or(finding.description.clone(), |result| {
            format!("{}\n\n{}", finding.description, result.words()).trim_start().to_owned()
        }),
    };
    let proofs = findings().flat_map(|(place, finding)| {
        Part::list([(
            &*format!("The proof of finding {}", place + 1),
            Body::Code(finding.proof.clone()),
        )])
    });
    Part::list([("Findings", Body::Items(findings().map(item).collect()))])
        .into_iter()
        .chain(proofs)
        .collect()
}

fn numbered(place: usize, title: &str) -> String {
    format!("{}. {}", place + 1, if title.is_empty() { "(no title)" } else { title })
}

/// From a trial's evidence.
pub fn proof_results(evidence: &Data) -> Result<Vec<ProofResult>> {
    Ok(evidence.parse::<Evidence>()?.proofs)
}
