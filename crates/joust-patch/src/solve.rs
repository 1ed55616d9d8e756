//! Poses a problem to an agent, and takes its answer.

use crate::suite::builds;
use joust_pack::packages::Runtime;
use std::path::Path;

use joust_core::{File, Limits, ProblemId, RelPath, Result, text};
use joust_pack::{Attempt, Data, SolveOutput, agent};
use joust_sandbox::{End, Harvest, Job, Limit, Outcome, Paths, Sandbox, System};
use serde::Serialize;

use crate::context::{
    Choice, Context, {self},
};
use crate::kit::{HowToTest, Kit};
use crate::problem::PatchProblem;
use crate::{Answer, Evidence, PatchPack, diff, edits, repo, shell};

const PROBLEM_FILE: &str = "problem.json";
const BUNDLE_FOLDER: &str = "agent";
/// Changed files are read whole, so they may weigh more than their diff.
const MOST_CHANGED_BYTES: u64 = 32 << 20;
const LITTER: [&str; 7] =
    [".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".venv"];

/// The file that `JOUST_PROBLEM` names.
#[derive(Serialize)]
struct ProblemFile<'a> {
    protocol: u32,
    id: &'a ProblemId,
    issue_title: &'a str,
    issue_body: &'a str,
    repo_name: &'a str,
    base_commit: String,
    #[serde(flatten)]
    context: Context,
    #[serde(flatten)]
    tests: &'a HowToTest,
    workspace: &'a Path,
    #[serde(flatten)]
    budget: agent::Budget,
    repair: Option<Repair>,
}

#[derive(Serialize)]
struct Repair {
    #[serde(flatten)]
    answer: Answer,
    test_output: String,
}

/// A problem as far as an agent may know it. Its reference and test command are not read.
pub struct Question<'a> {
    pub pack: &'a PatchPack,
    pub problem: &'a PatchProblem,
    /// As `repo::checkout` makes one.
    pub checkout: &'a Path,
    pub system: &'a System,
}

pub fn solve(
    task: &Question,
    kit: impl FnOnce(&Paths) -> Result<Kit>,
    sandbox: &Sandbox,
    limits: &Limits,
    attempt: &Attempt,
) -> Result<SolveOutput> {
    let site = sandbox.site_on(task.system)?;
    let paths = &site.paths;
    let runtime = Runtime::of(&task.pack.agent_environment_on(task.system)?, attempt.bundle)?;

    let Kit { how, mut inputs, layers, tools, hidden, env: more, litter } = kit(paths)?;
    for (path, file) in runtime.files(attempt.bundle) {
        inputs.insert(format!("{BUNDLE_FOLDER}/{path}").parse()?, file);
    }
    inputs.insert(
        RelPath::known(PROBLEM_FILE),
        File::plain(pose(task, &how, paths, limits, attempt)?.0),
    );

    let mut env = runtime.variables();
    env.extend(more);
    env.extend(agent::path_variables(&paths.inputs.join(PROBLEM_FILE), paths));
    env.extend(agent::model_variables(attempt.model, paths.port));
    inputs.extend(shell::furnish(&mut env, &how, paths));

    let job = Job {
        command: attempt.bundle.command()?.unwrap_or_else(|| runtime.python.command("joust_agent")),
        env,
        dir: paths.inputs.join(BUNDLE_FOLDER),
        inputs,
        layers: [vec![task.checkout.to_owned()], layers.clone()].concat(),
        tools: [runtime.tools(), tools].concat(),
        hidden: [runtime.python.hidden(), hidden].concat(),
        limits: builds::with_room_to_rebuild(*limits, &layers),
        result_bytes: diff::MOST_BYTES,
        harvest: Some(Harvest {
            skip: LITTER.map(str::to_owned).into_iter().chain(litter).collect(),
            bytes: MOST_CHANGED_BYTES,
            always: false,
            salvage: Some(diff::MOST_BYTES),
        }),
        ..Job::default()
    };
    let mut outcome = site.run(job, Some(attempt.gateway))?;
    // What a build made, such as a file with the version, is no part of an answer.
    outcome.changes.retain(|path, _| {
        task.checkout.join(path).exists() || !layers.iter().any(|layer| layer.join(path).exists())
    });
    let has_failed = outcome.end != End::Exited(0);
    let answer = take_answer(task, &outcome, limits)?;
    Ok(SolveOutput {
        is_salvaged: has_failed && answer.is_ok(),
        answer: answer.map(|answer| Data::of(&answer)).map_err(|why| format!("the agent {why}")),
        doubtful: matches!(outcome.end, End::Lost(_)),
        limit: outcome.end.limit(),
        log: outcome.log,
    })
}

fn pose(
    task: &Question,
    tests: &HowToTest,
    paths: &Paths,
    limits: &Limits,
    attempt: &Attempt,
) -> Result<Data> {
    let Question { pack, problem, checkout, .. } = *task;
    let title = &problem.issue_title;
    let body = &problem.issue_body;
    let listed =
        matches!(pack.settings.context, Choice::Pool).then_some(&problem.origin.context_files);
    let base_commit = repo::head(checkout)?;
    let key = (context::VERSION, checkout, &base_commit, title, body, listed);
    let context = pack.shop.cache.value(
        "contexts",
        &key,
        |_| true,
        || match listed {
            Some(listed) => context::read(checkout, listed),
            None => context::choose(checkout, title, body),
        },
    )?;
    let repair = |(answer, evidence): &(Data, Data)| -> Result<Repair> {
        Ok(Repair {
            answer: answer.parse()?,
            test_output: evidence.parse::<Evidence>()?.to_string(),
        })
    };
    Ok(Data::of(&ProblemFile {
        protocol: 1,
        id: &problem.id,
        issue_title: &problem.issue_title,
        issue_body: &problem.issue_body,
        repo_name: &problem.repo_name,
        base_commit,
        context,
        tests,
        workspace: &paths.workspace,
        budget: limits.into(),
        repair: attempt.repair.as_ref().map(repair).transpose()?,
    }))
}

/// The answer file of an agent that ended well or, failing that, its edits to the checkout.
fn take_answer(
    task: &Question,
    outcome: &Outcome,
    limits: &Limits,
) -> Result<Result<Answer, String>> {
    Ok(match (&outcome.end, &outcome.result) {
        (End::Exited(0), Some(json)) => serde_json::from_slice(&text::whole_characters(json))
            .map_err(|error| {
                let why = text::one_line(&error.to_string(), 200);
                format!("wrote an answer that is not {{\"diff\": text}}: {why}")
            }),
        (End::Exited(0), None) => edits::answer(task.checkout, outcome)?
            .ok_or_else(|| End::Over(Limit::Answer(diff::MOST_BYTES)).describe(limits)),
        _ => {
            let ending = agent::ending(outcome, limits);
            let edited = edits::answer(task.checkout, outcome)?.filter(|it| !it.diff.is_empty());
            edited.ok_or_else(|| ending.clone()).map(|mut answer| {
                answer
                    .reasoning
                    .insert_str(0, &format!("These are the edits of an agent that {ending}\n"));
                answer
            })
        }
    })
}
