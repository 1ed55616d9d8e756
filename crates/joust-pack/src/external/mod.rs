//! Packs that are programs: a folder with a manifest, and a command that lists and grades.

mod conformance;
mod example;
mod manifest;
mod program;
mod protocol;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use joust_core::{
    Bundle, CallableKind, Digest, EntryPoint, Facets, File, Files, Grade, Limits, RelPath, Result,
    Score, text,
};
use joust_sandbox::{Sandbox, hand_over, tree};
use serde::Serialize;
use serde_json::Value;

pub use self::conformance::Conformance;
pub use self::example::write_example;
use self::manifest::Manifest;
pub use self::manifest::read as read_files;
use self::protocol::{ExternalGrade, ExternalProblem};
use crate::agent::Launch;
use crate::info::{Agents, Extras, JudgeUse, PackInfo};
use crate::origin::{AgentsPart, Tracing};
use crate::python::{Environment, Support};
use crate::{
    Attempt, Body, Data, GradeOutput, Grading, Pack, PackId, Part, PoolItem, Present, Problem,
    SolveOutput, Task, Usability, Workshop, agent,
};

const PROTOCOL: u32 = 1;
const MOST_ANSWER_BYTES: u64 = 4 << 20;
const ENTRY_POINT: EntryPoint =
    EntryPoint { file: "agent.py", called: CallableKind::Function("solve") };

/// A folder of the pack's that holds an agent to start from.
const SCAFFOLD: &str = "agent/";

static SUPPORT: Support =
    Support::new(&[("joust_solve.py", include_str!("../../python/joust_solve.py"))]);

/// Whether a lane's `pack` is a folder, and not a built-in pack's name.
pub fn is_path(pack: &str) -> bool {
    pack.contains('/')
}

pub struct ExternalPack {
    pub folder: PathBuf,
    info: PackInfo,
    manifest: Manifest,
    files: Files,
    digest: Digest,
    shop: Workshop,
}

impl ExternalPack {
    pub fn open(folder: &Path, shop: Workshop) -> Result<Self> {
        let files = manifest::read(folder).map_err(|error| error.about(folder.display()))?;
        let manifest = Manifest::of(&files)
            .map_err(|error| error.about(folder.join(manifest::FILE).display()))?;
        let bundle = Bundle { files };
        let digest = Digest::of_json(&bundle.manifest());
        let info = info(&manifest, &bundle.files, &shop);
        Ok(Self { folder: folder.to_owned(), info, manifest, files: bundle.files, digest, shop })
    }
}

fn info(manifest: &Manifest, files: &Files, shop: &Workshop) -> PackInfo {
    let baseline =
        Bundle::of_texts(&[("agent.py", include_str!("../../../../agents/asker/agent.py"))]);
    let inside = |(path, file): (&RelPath, &File)| {
        Some((path.as_str().strip_prefix(SCAFFOLD)?.parse().ok()?, file.clone()))
    };
    let files: Files = files.iter().filter_map(inside).collect();
    let scaffold = if files.is_empty() { baseline.clone() } else { Bundle { files } };
    let has_ranking = !manifest.ranking.is_empty();
    PackInfo {
        id: PackId { name: manifest.name.clone(), version: manifest.version },
        entry_point: &ENTRY_POINT,
        metrics: manifest.metrics.clone(),
        ranking: if has_ranking { manifest.ranking.clone() } else { vec!["score".to_owned()] },
        judge_use: JudgeUse::Never,
        has_references: true,
        agents: Agents {
            launchers: Vec::new(),
            usual: scaffold.clone(),
            scaffold,
            examples: vec![baseline.clone()],
            baseline,
        },
        present: &ExternalPresenter,
        cache: shop.cache.clone(),
        extras: Extras::default(),
    }
}

impl Pack for ExternalPack {
    fn info(&self) -> &PackInfo {
        &self.info
    }

    fn prepare_graders(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn fetch(&self, problem: &Data) -> Result<()> {
        self.prepare(problem).map(drop)
    }

    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart> {
        AgentsPart::among(ExternalPresenter.substance(tracing.answer)?, tracing.calls)
    }

    /// The pack's own folder stands for its own problems.
    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>> {
        let is_own = std::fs::canonicalize(pool).ok() == std::fs::canonicalize(&self.folder).ok();
        let problems = self.list((!is_own).then_some(pool))?;
        let mut seen = HashSet::new();
        if let Some(again) = problems.iter().find(|problem| !seen.insert(&problem.id)) {
            return Err(self.failure(&format!("lists `{}` twice", again.id)));
        }
        if problems.is_empty() {
            return Err(self.failure("lists no problem"));
        }
        let found = |problem: &ExternalProblem| PoolItem {
            name: problem.id.to_string(),
            path: pool.to_owned(),
            text: serde_json::to_string(problem).ok(),
        };
        Ok(problems.iter().map(found).collect())
    }

    fn read(&self, found: &PoolItem) -> Result<Problem> {
        let data = Data(found.text.clone().unwrap_or_default().into_bytes());
        let ExternalProblem { id, title, question, files, category, difficulty, .. } =
            data.parse()?;
        let category = text::one_line(&category, 40).to_lowercase();
        Ok(Problem {
            title: text::one_line(if title.is_empty() { id.as_str() } else { &title }, 200),
            id,
            fingerprint: Digest::of_json(&(question, files)),
            weight: difficulty.weight(),
            facets: Facets {
                category,
                difficulty,
                repo: self.manifest.name.clone(),
                ..Facets::default()
            },
            data,
        })
    }

    fn agents_python(&self) -> Result<Environment> {
        self.shop.agents_python(
            ("`agent_packages` in pack.toml", &SUPPORT),
            &self.shop.systems.get(None)?,
            None,
            &self.manifest.agent_packages,
        )
    }

    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>> {
        let python = self.own_python(&self.shop.systems.get(None)?)?.digest;
        Ok(Box::new(ExternalTask { pack: self, problem: problem.parse()?, python }))
    }

    fn reference(&self, problem: &Data) -> Result<Data> {
        Ok(Data::of(&problem.parse::<ExternalProblem>()?.reference))
    }
}

struct ExternalPresenter;

impl Present for ExternalPresenter {
    fn substance(&self, answer: &Data) -> Result<Vec<String>> {
        Ok(shown(answer.parse()?).lines().map(str::to_owned).collect())
    }

    fn question(&self, problem: &Data) -> Result<Vec<Part>> {
        let ExternalProblem { question, files, .. } = problem.parse()?;
        let mut parts = Part::list([("Question", Body::Code(shown(question)))]);
        parts.extend(
            files
                .into_iter()
                .map(|(path, text)| Part { title: path.to_string(), body: Body::Code(text) }),
        );
        Ok(parts)
    }

    fn answer(&self, answer: &Data, _: Option<&Data>) -> Result<Vec<Part>> {
        Ok(Part::list([("Answer", Body::Code(shown(answer.parse()?)))]))
    }

    fn evidence(&self, evidence: &Data, with_key: bool) -> Result<Vec<Part>> {
        let said = evidence.parse::<ExternalGrade>()?.evidence.filter(|_| with_key);
        Ok(Part::list([("The grader's notes", Body::Code(said.unwrap_or_default()))]))
    }
}

fn shown(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => format!("{other:#}"),
    }
}

struct ExternalTask<'a> {
    pack: &'a ExternalPack,
    problem: ExternalProblem,
    python: Digest,
}

/// The file that `JOUST_PROBLEM` names.
#[derive(Serialize)]
struct ProblemFile<'a> {
    protocol: u32,
    question: &'a Value,
    workspace: &'a Path,
    #[serde(flatten)]
    budget: agent::Budget,
}

impl Task for ExternalTask<'_> {
    fn environment(&self) -> Digest {
        Digest::of_json(&(self.pack.digest, self.python))
    }

    fn verify(&self, sandbox: &Sandbox, limits: &Limits) -> Result<Usability> {
        let marked = self.pack.mark(sandbox, limits, &self.problem, &self.problem.reference)??;
        Ok(match grade_of(&marked, self.pack).reason {
            None => Usability::Usable {
                criteria: Data::of(&()),
                summary: "the reference scores 1".to_owned(),
            },
            Some(why) => Usability::SetAside {
                reason: format!("its reference does not score 1: {why}"),
                doubtful: false,
            },
        })
    }

    fn solve(&self, sandbox: &Sandbox, limits: &Limits, attempt: &Attempt) -> Result<SolveOutput> {
        let site = sandbox.site()?;
        let files = &self.problem.files;
        let write = |folder: &Path| {
            let plain = |(path, text): (&RelPath, &String)| (path.clone(), File::plain(&**text));
            tree::write_all(folder, &files.iter().map(plain).collect())?;
            hand_over(folder)
        };
        let posed = ProblemFile {
            protocol: PROTOCOL,
            question: &self.problem.question,
            workspace: &site.paths.workspace,
            budget: limits.into(),
        };
        let launch = Launch {
            python: &self.pack.agents_python()?,
            starter: "joust_solve",
            problem: Data::of(&posed),
            workspace: (!files.is_empty())
                .then(|| self.pack.shop.cache.folder("workspaces", files, write))
                .transpose()?,
            answer_bytes: MOST_ANSWER_BYTES,
        };
        let job = launch.job(&site.paths, limits, attempt)?;
        Ok(agent::solved(site.run(job, Some(attempt.gateway))?, limits, |file| {
            let answer = serde_json::from_slice::<Value>(file);
            answer
                .map(|answer| Data::of(&answer))
                .map_err(|error| format!("wrote an answer that is not JSON: {error}"))
        }))
    }

    fn grade(&self, sandbox: &Sandbox, limits: &Limits, grading: &Grading) -> Result<GradeOutput> {
        let marked = self.pack.mark(sandbox, limits, &self.problem, &grading.answer.parse()?)?;
        // If the grader still marks the reference, this answer is what broke it.
        let doubtful = marked.is_err();
        let marked = marked.unwrap_or_else(|error| ExternalGrade {
            score: Score::ZERO,
            metrics: [].into(),
            reason: Some(error.message),
            evidence: None,
        });
        Ok(GradeOutput {
            grade: grade_of(&marked, self.pack),
            evidence: Data::of(&marked),
            doubtful,
        })
    }
}

fn grade_of(
    ExternalGrade { score, metrics, reason, .. }: &ExternalGrade,
    pack: &ExternalPack,
) -> Grade {
    let reason = reason.as_deref().unwrap_or("the grader gives no reason");
    Grade {
        score: *score,
        metrics: metrics.clone(),
        reason: (*score < Score::FULL).then(|| text::one_line(reason, 500)),
        graded_by: Some(format!("pack {}", pack.manifest.name)),
    }
}
