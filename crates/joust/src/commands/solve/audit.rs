//! A king's audit of the user's own contracts.

use std::path::Path;

use joust_audit::{Answer, AuditPack};
use joust_client::solve::KingSession;
use joust_core::{Result, text};
use joust_pack::Pack;

use super::{Solve, work};
use crate::exit::Exit;
use crate::flags::Global;
use crate::{output, show};

impl Solve {
    pub(super) fn audit(&self, global: &Global, session: &KingSession) -> Result<Exit> {
        let folder = std::path::absolute(self.contracts.as_deref().unwrap_or(Path::new(".")))?;
        let (pack, sandbox) = work::open::<AuditPack>(session, &folder)?;
        let work = pack.own_work(&folder)?;
        work::prepare(session, &*pack, &sandbox)?;
        let (solved, usage) =
            work::attempt(session, |attempt| work(&sandbox, session.limits(), attempt))?;

        let answer =
            solved.answer.as_ref().ok().map(|answer| answer.parse::<Answer>()).transpose()?;
        if global.json {
            output::json(&work::Work::new(
                session,
                solved.answer.as_ref().map(|_| &answer),
                &usage,
            ));
        } else {
            match &solved.answer {
                Ok(data) => {
                    show::parts(&pack.info().present.answer(data, None)?);
                    let findings = text::count(
                        answer.as_ref().map_or(0, |it| it.vulnerabilities.len()),
                        "finding",
                    );
                    eprintln!(
                        "\n{findings}. Nothing has checked them, and it may have missed others."
                    );
                }
                Err(why) => eprintln!("No report: {}", text::one_line(why, 600)),
            }
            eprintln!("Used {}.", show::spent(&usage));
        }
        if let Some((file, answer)) = self.sarif.as_ref().zip(answer) {
            let sarif =
                joust_audit::sarif([(session.borrowed.king.author.as_str(), "contracts", answer)]);
            output::file(file, format!("{sarif:#}\n"))?;
        }
        Ok(Exit::check(solved.answer.is_ok()))
    }
}
