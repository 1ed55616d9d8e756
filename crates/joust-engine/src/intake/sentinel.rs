//! Screening by running: an agent's answers to a few fixed problems must differ.

use joust_core::{Bundle, Check, Finding, Limits, Result, Severity, text};
use joust_gateway::Gateway;
use joust_pack::Attempt;

use crate::arena::Lane;
use crate::trial::GatewayExit;

/// A silent model replies at once, and intake waits for this.
const MOST_SECONDS: u32 = 20;

/// The model is silent, so that an entry costs nothing until it competes.
pub(crate) fn check(lane: &Lane, bundle: &Bundle) -> Result<Option<Finding>> {
    let problems = &lane.pack.info().extras.sentinels;
    if problems.is_empty() || !lane.config().screen.makes(Check::Sentinel) {
        return Ok(None);
    }
    let sandbox = lane.arena.sandbox()?;
    let model = lane.model()?;
    let limits = lane.config().limits;
    let gateway = Gateway::silent(model)?;
    let limits = Limits { seconds: limits.seconds.min(MOST_SECONDS), ..limits };
    let mut answers = Vec::new();
    for problem in problems {
        let line = GatewayExit(gateway.clone().seeded(&problem.digest()).open(&limits));
        let attempt = Attempt { bundle, model: &model.name, gateway: &line, repair: None };
        let solved = lane.pack.prepare(problem)?.solve(&sandbox, &limits, &attempt);
        let transcript = line.0.close();
        let solved = solved?;
        if let Some(asked) = transcript.substitution {
            return Ok(Some(Check::Model.finds(
                format!("it asks for the model `{asked}`"),
                "send an empty `model`, or none",
            )));
        }
        match solved.answer {
            Ok(answer) => answers.push(lane.pack.info().present.substance(&answer)?),
            Err(why) => {
                let message = format!(
                    "on a sentinel prompt, with a model that gives blanks, {}",
                    text::one_line(&why, 400)
                );
                let found = Check::Sentinel.finds(
                    message,
                    "return the best that it has; `joust eval --silent-model` tries that",
                );
                // One that got as far as the model may only have refused a blank.
                let is_excusable = transcript.usage.calls > 0 || solved.doubtful;
                return Ok(Some(Finding {
                    severity: if is_excusable { Severity::Review } else { found.severity },
                    ..found
                }));
            }
        }
    }
    let same = || {
        Check::Sentinel.finds(
            "it gives the same answer to two different prompts",
            "return what the model makes of the prompt",
        )
    };
    Ok(answers.windows(2).any(|two| two[0] == two[1]).then(same))
}
