//! Projects, reports and their matches, for people.

use joust_core::Result;
use joust_pack::{Body, Data, Item, Part, Present};

use crate::Answer;
use crate::answer::sentences;
use crate::grade::Evidence;
use crate::problem::{AuditProblem, Source};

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
        Ok(match problem.parse::<AuditProblem>()?.source {
            Source::Git { url, commit, .. } => task(format!("{url}, at commit {commit}")),
            Source::Unpinned(_) => task("a project that has no pinned source".to_owned()),
            Source::Files(files) => {
                let sources = files.into_iter().filter(|(path, _)| crate::source::is_source(path));
                let sources = sources
                    .map(|(path, text)| Part { title: path.to_string(), body: Body::Code(text) });
                task("these contracts".to_owned()).into_iter().chain(sources).collect()
            }
        })
    }

    fn answer(&self, answer: &Data, _: Option<&Data>) -> Result<Vec<Part>> {
        let findings = answer.parse::<Answer>()?.vulnerabilities.into_iter();
        let items = findings.map(|it| Item {
            note: it.note(),
            name: it.title,
            passed: None,
            text: it.description,
        });
        Ok(Part::list([("Findings", Body::Items(items.collect()))]))
    }

    fn evidence(&self, evidence: &Data, with_key: bool) -> Result<Vec<Part>> {
        let Evidence { expected, reported, matches } = evidence.parse()?;
        let known =
            expected.into_iter().zip(&matches).filter(|_| with_key).map(|(name, found)| Item {
                name,
                passed: Some(found.is_some()),
                note: found.map_or("missed".to_owned(), |place| format!("finding {}", place + 1)),
                ..Item::default()
            });
        let claimed = reported.into_iter().enumerate().map(|(place, name)| Item {
            name,
            passed: Some(matches.contains(&Some(place))),
            ..Item::default()
        });
        Ok(Part::list([
            ("Known flaws", Body::Items(known.collect())),
            ("Which findings match one", Body::Items(claimed.collect())),
        ]))
    }
}
