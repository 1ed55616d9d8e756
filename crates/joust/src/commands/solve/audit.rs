//! A king's audit of the user's own contracts.

use std::path::Path;

use joust_audit::{Answer, AuditPack, OwnWork, ProofResult, SarifRun};
use joust_client::solve::KingSession;
use joust_core::{Result, text};
use serde::Serialize;

use super::{Solve, work};
use crate::exit::Exit;
use crate::flags::Global;
use crate::{output, show};

#[derive(Serialize)]
struct AuditWork<'a> {
    #[serde(flatten)]
    work: work::Work<'a, &'a Answer>,
    /// Under the `proven` score, one for each finding.
    proofs: &'a [ProofResult],
}

impl Solve {
    pub(super) fn audit(&self, global: &Global, session: &KingSession) -> Result<Exit> {
        let folder = std::path::absolute(self.contracts.as_deref().unwrap_or(Path::new(".")))?;
        let (pack, sandbox) = work::open::<AuditPack>(session, &folder)?;
        let work = OwnWork::new(&pack, &folder)?;
        work::prepare(session, &*pack, &sandbox)?;
        let (solved, usage) =
            work::attempt(session, |attempt| work.solve(&sandbox, session.limits(), attempt))?;
        let answer = solved
            .answer
            .map_or_else(|why| Ok(Err(why)), |answer| answer.parse::<Answer>().map(Ok))?;
        let proofs = answer.as_ref().map_or(Ok(Vec::new()), |answer| {
            work.run_proofs(answer, &sandbox, &session.limits().for_grading())
        })?;
        if global.json {
            output::json(&AuditWork {
                work: work::Work::new(session, answer.as_ref(), &usage),
                proofs: &proofs,
            });
        } else {
            match &answer {
                Ok(answer) => print(answer, &proofs),
                Err(why) => eprintln!("No report: {}", text::one_line(why, 600)),
            }
            eprintln!("Used {}.", show::spent(&usage));
        }
        let exit = Exit::check(answer.is_ok());
        if let Some((file, answer)) = self.sarif.as_ref().zip(answer.ok()) {
            let run = SarifRun {
                agent: session.borrowed.king.author.as_str(),
                project: "contracts",
                answer,
                proofs,
            };
            output::file(file, format!("{:#}\n", joust_audit::sarif([run])))?;
        }
        Ok(exit)
    }
}

fn print(answer: &Answer, proofs: &[ProofResult]) {
    show::parts(&joust_audit::findings_with(answer, proofs));
    let checked = match proofs.iter().filter(|result| result.is_good()).count() {
        _ if proofs.is_empty() => "Nothing has checked them".to_owned(),
        passing => format!("The proofs of {passing} pass, though a test can pass and show no harm"),
    };
    eprintln!(
        "\n{}. {checked}, and it may have missed others.",
        text::count(answer.vulnerabilities.len(), "finding")
    );
}
