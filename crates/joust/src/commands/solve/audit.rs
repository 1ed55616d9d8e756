//! A king's audit of the user's own contracts.

use std::path::Path;

use joust_audit::{Answer, AuditPack};
use joust_core::{Result, text};
use joust_pack::Present;
use serde_json::json;

use super::{Hire, Solve};
use crate::{Exit, cli::Global, output, show};

impl Solve {
    pub(super) fn audit(&self, global: &Global, hire: &Hire) -> Result<Exit> {
        let folder = std::path::absolute(self.contracts.as_deref().unwrap_or(Path::new(".")))?;
        let (settings, shop, sandbox) = hire.workshop(&folder)?;
        let pack = AuditPack::new(settings, None, shop)?;
        let work = pack.own_work(&folder)?;
        hire.prepare(&pack, &sandbox)?;
        let (solved, usage) =
            hire.attempt(|attempt| work(&sandbox, &hire.lane().limits, attempt))?;

        let answer =
            solved.answer.as_ref().ok().map(|answer| answer.parse::<Answer>()).transpose()?;
        if global.json {
            output::json(&hire.result(json!(answer), solved.answer.as_ref().err(), &usage));
        } else {
            match &solved.answer {
                Ok(data) => {
                    show::parts(&pack.answer(data)?);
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
                joust_audit::sarif([(hire.borrowed.king.author.as_str(), "contracts", answer)]);
            output::file(file, format!("{sarif:#}\n"))?;
        }
        Ok(Exit::check(solved.answer.is_ok()))
    }
}
