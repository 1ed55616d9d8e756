//! Runs the tests of a language other than Python, from what its `Project` says.

use std::collections::BTreeMap;
use std::path::PathBuf;

use joust_core::{Changes, Digest, File, Files, RelPath, Result};
use joust_sandbox::{Job, Paths, Sandbox};

use super::builds;
use super::dependencies::{Dependencies, find_toolchain};
use crate::kit::{HowToTest, Kit};
use crate::language::project::{Place, Project, Subjects};
use crate::language::toolchain::Toolchain;
use crate::language::{
    BUILD_FOLDER, Language, Repository, VERSION, go, jvm, node, ruby, rust, script, unknown_runner,
};
use crate::suite::{MOST_RESULT_BYTES, Suite, SuiteOutput, TestContext, VisibleFolders};
use crate::testbed::Testbed;
use crate::tree::{Tree, UNCHANGED};
use crate::{repo, results};

pub struct BuiltSuite {
    project: Box<dyn Project>,
    toolchain: Toolchain,
    /// For the manifests as the reference leaves them.
    dependencies: Dependencies,
}

/// Which build a layer holds.
#[derive(Clone, Copy, serde::Serialize)]
enum Build {
    /// Shared by all the problems that are minted from one commit.
    Dependencies,
    Base,
    Agents,
    /// With the manifests of the reference.
    Grading,
}

impl BuiltSuite {
    pub fn prepare(
        repository: &Repository,
        language: Language,
        command: &[String],
        tests: &[String],
    ) -> Result<Self> {
        let subjects = match tests {
            [] => Subjects::of(language, repository.fixed)?,
            _ => Subjects { files: tests.to_vec(), are_changed: true },
        };
        let project: Box<dyn Project> = match language {
            Language::Python => return Err(unknown_runner(command)),
            Language::Rust => Box::new(rust::Cargo::open(repository, command, subjects)?),
            Language::TypeScript => Box::new(node::Node::open(repository, command, subjects)?),
            Language::Go => Box::new(go::Go::open(repository, command, subjects)?),
            Language::Jvm => Box::new(jvm::Jvm::open(repository, command, subjects)?),
            Language::Ruby => Box::new(ruby::Ruby::open(repository, command, subjects)?),
        };
        let toolchain = find_toolchain(repository, &*project)?;
        let dependencies = Dependencies::fetch(repository, language, &*project, &toolchain)?;
        Ok(Self { project, toolchain, dependencies })
    }

    pub fn targets(&self) -> Vec<String> {
        self.project.targets()
    }

    /// Those of the base commit. A package that the reference adds would be a hint.
    fn base_dependencies(&self, bed: &Testbed) -> Result<Dependencies> {
        Dependencies::fetch(&bed.base(), bed.language, &*self.project, &self.toolchain)
    }

    fn variables(&self, bed: &Testbed, place: Place) -> BTreeMap<String, String> {
        let fixed = [("LANG", "C.UTF-8"), ("TZ", "UTC")];
        let mut variables = self.toolchain.variables.clone();
        variables.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let own = self.project.variables(place).into_iter();
        variables.extend(own.map(|(name, value)| (name.to_owned(), value)));
        let path = variables.entry("PATH".to_owned()).or_default();
        *path += &self.toolchain.path("/usr/local/bin:/usr/bin:/bin");
        variables.extend(bed.overrides.env.clone());
        variables
    }

    fn inputs(&self) -> Files {
        let support = self.project.support().iter();
        support.map(|(path, text)| (RelPath::known(path), File::plain(*text))).collect()
    }

    fn tools(&self, bed: &Testbed, dependencies: &Dependencies) -> Vec<PathBuf> {
        let others = bed.overrides.tools.iter().chain([&dependencies.store]);
        self.toolchain.shown.iter().chain(others).cloned().collect()
    }

    /// A job that runs a shell script on the checkout with its dependencies.
    fn job(&self, bed: &Testbed, paths: &Paths, with: &Dependencies, script: String) -> Job {
        let place = Place { paths, store: &with.store };
        let mut env = self.variables(bed, place);
        env.insert("JOUST_REPORTS".to_owned(), place.reports());
        Job {
            command: vec!["/bin/sh".to_owned()],
            env,
            dir: paths.workspace.clone(),
            stdin: format!("cd ./{} || exit\n{script}", script::quote(self.project.folder()))
                .into(),
            inputs: self.inputs(),
            layers: vec![bed.checkout.clone(), with.layer.clone()],
            tools: self.tools(bed, with),
            hidden: self.toolchain.hidden.clone(),
            result_bytes: MOST_RESULT_BYTES,
            ..Job::default()
        }
    }

    /// The layers of compiled files up to `build`. Without a sandbox every job has other paths, and
    /// there are none.
    fn layers(&self, bed: &Testbed, sandbox: &Sandbox, build: Build) -> Result<Vec<PathBuf>> {
        if !sandbox.is_confined() {
            return Ok(Vec::new());
        }
        let base;
        let (mut layers, with) = match build {
            Build::Dependencies if !bed.problem.source.is_minted() => return Ok(Vec::new()),
            Build::Dependencies => (Vec::new(), &self.dependencies),
            Build::Base => {
                base = self.base_dependencies(bed)?;
                (self.layers(bed, sandbox, Build::Dependencies)?, &base)
            }
            Build::Agents => {
                base = self.base_dependencies(bed)?;
                (self.layers(bed, sandbox, Build::Base)?, &base)
            }
            Build::Grading => (self.layers(bed, sandbox, Build::Base)?, &self.dependencies),
        };
        let site = sandbox.site_on(&bed.system)?;
        let place = Place { paths: &site.paths, store: &with.store };
        let commands = match build {
            Build::Dependencies => self.project.build_dependencies(),
            Build::Base => self.project.build_base(place),
            Build::Agents => self.project.build_for_agents(),
            Build::Grading => self.project.build_tests(place),
        };
        if commands.is_empty() {
            return Ok(layers);
        }
        let (source, time) = match build {
            Build::Dependencies => {
                (Digest::of_json(&bed.problem.source.upstream()), repo::minted_at())
            }
            _ => (Digest::of_json(&bed.checkout), builds::time_of(&bed.checkout)?),
        };
        let edits = match build {
            Build::Dependencies | Build::Base | Build::Agents => Changes::new(),
            Build::Grading => scaffolding(bed)?,
        };
        let problem = matches!(build, Build::Grading).then(|| (bed.cache_key(), &edits));
        let tools = (&with.store, with.digest, &bed.overrides);
        let key = (VERSION, source, time, tools, &commands, problem);
        let layer = bed.pack.shop.cache.folder("builds", &key, |layer| {
            let first = first_commands(bed, &site.paths, edits.keys());
            let last = vec![builds::list_empty_folders(&site.paths.workspace)];
            let script = script::sequence(&[first, commands.clone(), last].concat());
            let mut job = self.job(bed, &site.paths, with, script);
            job.layers.extend(layers.iter().cloned());
            builds::build(site, Job { edits: edits.clone(), ..job }, layer, time)
        })?;
        layers.push(layer);
        Ok(layers)
    }
}

/// What the hidden tests need, without their text. A build that had it would show an answer
/// whether the tests that it meets are the real ones.
fn scaffolding(bed: &Testbed) -> Result<Changes> {
    let base = Tree::new(&bed.checkout, &UNCHANGED);
    let blanked = bed.hidden_tests()?.into_iter().filter_map(|(path, file)| {
        if bed.language.steers_runner(path.as_str()) {
            Some((path, file))
        } else {
            (!base.has(path.as_str())).then(|| (path, Some(File::plain(""))))
        }
    });
    Ok(blanked.collect())
}

/// Edits are dated in the past, so those that the layers were not built with are dated anew.
fn first_commands<'a>(
    bed: &Testbed,
    paths: &Paths,
    changed: impl Iterator<Item = &'a RelPath>,
) -> Vec<String> {
    let touch = |path: &RelPath| {
        format!("touch -c -h {}", script::quote(&paths.workspace.join(path).to_string_lossy()))
    };
    let build = bed.overrides.build.iter().map(|command| script::line(&command.0));
    changed.map(touch).chain(build).collect()
}

impl Suite for BuiltSuite {
    fn digest(&self) -> Digest {
        let own = (VERSION, script::FUNCTIONS, self.project.support());
        Digest::of_json(&(self.dependencies.digest, own))
    }

    fn kit(&self, bed: &Testbed, sandbox: &Sandbox, paths: &Paths) -> Result<Kit> {
        let dependencies = self.base_dependencies(bed)?;
        let place = Place { paths, store: &dependencies.store };
        let layers = [vec![dependencies.layer.clone()], self.layers(bed, sandbox, Build::Agents)?];
        // A repository may have source under such a name, and an edit there must not be lost.
        let tracked = crate::tree::regular_files(&bed.checkout)?;
        let litter = self.project.litter().iter().chain(&[BUILD_FOLDER]).filter(|name| {
            **name == "node_modules"
                || !tracked.iter().any(|path| crate::tree::lies_in(path, &[name]))
        });
        Ok(Kit {
            how: HowToTest {
                language: Some(bed.language),
                test_cmd: self.project.visible(place),
                test_dir: Some(place.in_workspace(self.project.folder()).into()),
                test_env: self.variables(bed, place),
                ..HowToTest::default()
            },
            inputs: self.inputs(),
            layers: layers.concat(),
            tools: self.tools(bed, &dependencies),
            hidden: self.toolchain.hidden.clone(),
            litter: litter.map(|name| (*name).to_owned()).collect(),
            ..Kit::default()
        })
    }

    fn shown(&self, bed: &Testbed) -> Result<VisibleFolders> {
        let mut folders = Vec::new();
        for dependencies in [&self.base_dependencies(bed)?, &self.dependencies] {
            folders.extend(self.tools(bed, dependencies));
            folders.push(dependencies.layer.clone());
        }
        Ok(VisibleFolders { folders, hidden: self.toolchain.hidden.clone() })
    }

    fn test(&self, testing: &TestContext, mut edits: Changes) -> Result<SuiteOutput> {
        let TestContext { bed, sandbox, repeats, .. } = *testing;
        let layers = self.layers(bed, sandbox, Build::Grading)?;
        edits.extend(self.project.instrument(Tree::new(&bed.checkout, &edits))?);

        let site = sandbox.site_on(&bed.system)?;
        let paths = &site.paths;
        let place = Place { paths, store: &self.dependencies.store };
        let built = scaffolding(bed)?;
        let changed =
            edits.keys().chain(built.keys()).filter(|path| edits.get(path) != built.get(path));
        let mut first = first_commands(bed, paths, changed);
        first.extend(
            self.project.before_tests().into_iter().filter(|_| bed.overrides.build.is_none()),
        );
        let script = script::write(&paths.result, &first, &self.project.steps(place), repeats);
        let mut job = self.job(bed, paths, &self.dependencies, script);
        let limits = builds::with_room_to_rebuild(testing.job_limits(), &layers);
        job.layers.extend(layers);
        let workspace = place.in_workspace("") + "/";
        let outcome = site.run(Job { edits, limits, ..job }, None)?;

        let records = outcome.result.as_deref().unwrap_or_default();
        let events = script::events(records, |report| match report.name {
            "covered" => results::covered(report.text).take(script::MOST_RESULTS).collect(),
            _ => self.project.read(report, &workspace),
        });
        Ok(testing.conclude(&outcome, results::runs(events)))
    }
}
