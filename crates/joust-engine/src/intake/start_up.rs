//! A trial run, so that an entry that cannot start is told why before it costs a try.

use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use joust_core::{Bundle, Check, Finding, Result, Severity, text};
use joust_gateway::{Gateway, Line, Model};
use joust_pack::{Attempt, Data, SolveOutput};
use joust_sandbox::{Limit, Outside, Sandbox};

use crate::arena::Lane;
use crate::pool;

/// An agent that is still at work by then has started.
const MOST_SECONDS: u32 = 10;
/// It is refused only if it starts on none of them.
const MOST_PROBLEMS: usize = 3;

pub(crate) fn check(lane: &Lane, bundle: &Bundle) -> Option<Finding> {
    let extras = &lane.pack.info().extras;
    if !extras.sentinels.is_empty() || !lane.config().screen.makes(Check::StartUp) {
        return None;
    }
    let Some(sandbox) = lane.arena.sandbox().ok().filter(Sandbox::is_confined) else {
        let found = Check::StartUp
            .finds("it had no trial run, as there is no sandbox here", "try it with `joust run`");
        return Some(Finding { severity: Severity::Note, ..found });
    };
    let mut failure = None;
    // The pack's own problem comes first, since it needs no download and no build.
    let practice =
        std::iter::once_with(|| pool::practice_problems(lane).unwrap_or_default().0).flatten();
    let practice = practice.map(|problem| lane.data(&problem.digest));
    for problem in extras.warm_up.iter().map(|make| Ok(make())).chain(practice).take(MOST_PROBLEMS)
    {
        match problem.and_then(|problem| why_not_started(lane, &sandbox, bundle, &problem)) {
            Ok(None) => return None,
            // Its last words are published, and may quote a problem that is yet to be held out.
            Ok(Some(why)) => failure = failure.or(Some(why)),
            // A problem that cannot be posed says nothing of the agent.
            Err(_) => {}
        }
    }
    failure.map(|why| {
        Check::StartUp.finds(
            format!(
                "on a practice problem, before any call to the model, {}",
                text::one_line(&why, 400)
            ),
            "`joust run --problem ID --agent AGENT --verbose` shows all that it prints",
        )
    })
}

fn why_not_started(
    lane: &Lane,
    sandbox: &Sandbox,
    bundle: &Bundle,
    problem: &Data,
) -> Result<Option<String>> {
    let model = lane.model().cloned().unwrap_or_else(|_| Model::new(None, "model".to_owned()));
    let limits = lane.config().limits;
    let line =
        UntilFirstCall { line: Gateway::silent(&model)?.open(&limits), began: Instant::now() };
    let attempt = Attempt { bundle, model: &model.name, gateway: &line, repair: None };
    let SolveOutput { answer, doubtful, limit, .. } =
        lane.pack.prepare(problem)?.solve(sandbox, &limits, &attempt)?;
    let has_started = line.is_down() || doubtful || limit == Some(Limit::Time);
    Ok(answer.err().filter(|_| !has_started))
}

/// A line that ends the trial once the agent has been seen to start.
struct UntilFirstCall {
    line: Line,
    began: Instant,
}

impl Outside for UntilFirstCall {
    fn serve(&self, listener: TcpListener) -> Result<()> {
        self.line.serve(listener)
    }

    fn answer(&self, connection: UnixStream) -> Result<()> {
        self.line.answer(connection)
    }

    fn excused(&self) -> Duration {
        Duration::ZERO
    }

    fn is_down(&self) -> bool {
        self.line.usage().calls > 0 || self.began.elapsed().as_secs() >= MOST_SECONDS.into()
    }
}
