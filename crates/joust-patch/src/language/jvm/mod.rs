//! Java and Kotlin, with Maven or Gradle, and JUnit or TestNG.

pub(super) mod junit;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use fs_err as fs;
use joust_core::{Error, File, Result};
use joust_sandbox::tree;
use regex::Regex;
use walkdir::WalkDir;

use self::junit::Class;
use super::fetch::FetchContext;
use super::project::{Place, Project, Subjects, words};
use super::script::{
    Report, Step, {self},
};
use super::toolchain::{Finder, Toolchain, prefix};
use super::{BUILD_FOLDER, Repository};
use crate::results::Event;
use crate::tree::{Tree, lies_in, name};

const INSTALL: &str = "a JDK (on Debian: default-jdk-headless)";
const GRADLE_FILES: [&str; 4] =
    ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
const INIT_SCRIPT: (&str, &str) = ("joust.gradle", include_str!("../../../runners/joust.gradle"));
/// Checks of style would fail on the probe, and may on a decoy.
const MAVEN_FLAGS: &str = "--batch-mode -Dcheckstyle.skip -Drat.skip -Dspotless.check.skip";
const MAVEN_TEST_FLAGS: &str =
    "-Dmaven.test.failure.ignore -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false";
const GRADLE_FLAGS: &str = "--no-daemon --console=plain --max-workers=2 -Dorg.gradle.caching=false";
/// A class of the project's own would be loaded ahead of the framework's.
const FRAMEWORK_FOLDERS: [&str; 8] = [
    "/org/junit/",
    "/junit/framework/",
    "/org/testng/",
    "/org/hamcrest/",
    "/org/assertj/",
    "/org/opentest4j/",
    "/org/apache/maven/surefire/",
    "/META-INF/services/org.junit.",
];

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"@(\w+\.)*\w*Test\b|extends \w*Test\w*").expect("the pattern is valid")
});

/// The source set that a file is in, such as `main` or `jvmTest`.
fn source_set(path: &str) -> Option<&str> {
    path.split('/').skip_while(|part| *part != "src").nth(1)
}

pub fn is_test(path: &str) -> bool {
    match source_set(path) {
        Some(set) => set.starts_with("test") || set.ends_with("Test"),
        None => lies_in(path, &["test", "tests"]),
    }
}

pub fn is_manifest(path: &str) -> bool {
    let names = ["pom.xml", "gradle.properties", "gradlew", "gradle.lockfile"];
    let outside_source = path.split("src/").next().unwrap_or(path);
    names.contains(&name(path))
        || path.ends_with(".gradle")
        || path.ends_with(".gradle.kts")
        || lies_in(outside_source, &["gradle", ".mvn", "buildSrc", "build-logic"])
}

pub fn steers_runner(path: &str) -> bool {
    let outside_source = path.split("src/").next().unwrap_or(path);
    lies_in(outside_source, &["target", "build", ".gradle"])
        || name(path) == "junit-platform.properties"
        || FRAMEWORK_FOLDERS.iter().any(|folder| path.contains(folder))
}

pub fn holds_tests(tree: Tree, path: &str) -> bool {
    (path.ends_with(".java") || path.ends_with(".kt"))
        && is_test(path)
        && tree.text(path).is_some_and(|text| TEST.is_match(&text))
}

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Maven,
    Gradle,
    /// The repository's own script, which downloads the Gradle that it needs.
    GradleWrapper,
}

pub struct Jvm {
    folder: String,
    tool: Tool,
    /// The command's own arguments, if it is for this tool.
    arguments: Vec<String>,
    classes: Vec<Class>,
    are_changed: bool,
    /// The Maven modules that hold the classes.
    modules: BTreeSet<String>,
}

impl Jvm {
    pub fn open(repository: &Repository, command: &[String], subjects: Subjects) -> Result<Self> {
        let fixed = repository.fixed;
        let outermost = |names: &[&str]| {
            fixed.holding(subjects.start(), names).first().map(|folder| (*folder).to_owned())
        };
        let asks_for_maven = name(&command[0]).starts_with("mvn");
        // The pool's command is only a guess.
        let (folder, tool) = match (outermost(&["pom.xml"]), outermost(&GRADLE_FILES)) {
            (Some(folder), gradle) if asks_for_maven || gradle.is_none() => (folder, Tool::Maven),
            (_, Some(folder))
                if fixed.has(&format!("{folder}gradle/wrapper/gradle-wrapper.jar")) =>
            {
                (folder, Tool::GradleWrapper)
            }
            (_, Some(folder)) => (folder, Tool::Gradle),
            _ => {
                return Err(Error::input(
                    "there is no pom.xml or Gradle build above its tests",
                    "leave the problem out",
                ));
            }
        };
        let mut arguments = command[1..].to_vec();
        arguments.retain(|word| word != "--no-daemon");
        if asks_for_maven != (tool == Tool::Maven) || arguments.is_empty() {
            arguments = words("test");
        }
        let subjects = subjects.within(&folder);
        if subjects.files.is_empty() {
            return Err(Error::input(
                "it has no JUnit or TestNG tests in Java or Kotlin",
                "leave the problem out",
            ));
        }
        let modules = subjects
            .files
            .iter()
            .filter_map(|file| fixed.nearest(file, &["pom.xml"])?.strip_prefix(&folder));
        Ok(Self {
            modules: modules.map(|module| format!("{module}pom.xml")).collect(),
            classes: subjects.files.iter().map(|file| Class::read(fixed, file)).collect(),
            are_changed: subjects.are_changed,
            folder,
            tool,
            arguments,
        })
    }

    fn command(&self) -> Vec<String> {
        let (program, flags) = match self.tool {
            Tool::Maven => ("mvn", MAVEN_FLAGS),
            Tool::Gradle => ("gradle", GRADLE_FLAGS),
            Tool::GradleWrapper => ("sh gradlew", GRADLE_FLAGS),
        };
        [words(program), words(flags), self.arguments.clone()].concat()
    }

    fn offline(&self, place: Place) -> Vec<String> {
        let mut command = [self.command(), words("--offline")].concat();
        if self.tool == Tool::Maven {
            command.push(format!("-Dmaven.repo.local={}", place.in_build_folder("maven")));
        }
        command
    }

    /// `command`, for the classes named or else all, and going on past a failed test.
    fn running(&self, command: Vec<String>, classes: &[String], init_script: &str) -> Vec<String> {
        if self.tool == Tool::Maven {
            // A class of JUnit 5 may keep its tests in nested ones.
            let patterns: Vec<_> = classes.iter().map(|name| format!("{name},{name}$*")).collect();
            let chosen = patterns.first().map(|_| format!("-Dtest={}", patterns.join(",")));
            return [command, words(MAVEN_TEST_FLAGS), chosen.into_iter().collect()].concat();
        }
        let chosen = vec!["env".to_owned(), format!("JOUST_TESTS={}", classes.join(","))];
        [chosen, command, words("--continue --init-script"), vec![init_script.to_owned()]].concat()
    }

    /// An empty test, which makes the tool download what running a test takes.
    fn probe(&self) -> (String, String) {
        self.classes[0].beside("JoustProbe")
    }
}

impl Project for Jvm {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain> {
        let Repository { system, overrides, .. } = finder.repository;
        let home = overrides.env.get("JAVA_HOME").cloned().or_else(|| system.variable("JAVA_HOME"));
        let java = match home.filter(|_| overrides.toolchain.is_none()) {
            Some(home) => Path::new(&home).join("bin/java"),
            None => finder.program("javac", INSTALL)?.with_file_name("java"),
        };
        // Java prints its settings on standard error.
        let ask = ["-c", "\"$0\" -XshowSettings:properties -version 2>&1", &java.to_string_lossy()];
        let said = finder.ask("sh".as_ref(), &ask, INSTALL)?;
        let [home, version] = ["java.home = ", "java.runtime.version = "].map(|name| {
            said.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap_or_default()
        });
        let home = PathBuf::from(home.trim_end_matches("/jre"));
        // Debian keeps the JDK's settings in /etc, and conda its libraries in the folder above.
        let settings = fs::read_dir("/etc")?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("java"));
        let libraries = home.parent().filter(|above| above.ends_with("lib")).map(Path::to_owned);
        let mut toolchain = Toolchain::new(version).with_program(home.join("bin/java"));
        toolchain.variables.insert("JAVA_HOME".to_owned(), home.display().to_string());
        toolchain =
            toolchain.showing(settings.map(|entry| entry.path()).chain(libraries).chain([home]));

        let program = match self.tool {
            Tool::Maven => finder.program("mvn", "Maven (on Debian: maven)")?,
            Tool::Gradle => {
                finder.program("gradle", "Gradle, or give the repository its wrapper")?
            }
            Tool::GradleWrapper => return Ok(toolchain),
        };
        let program = fs::canonicalize(&program).unwrap_or(program);
        let said = finder.ask(&program, &["--version"], "a version that runs on this JDK")?;
        toolchain.version.extend(
            said.lines().find(|line| line.contains("Maven ") || line.starts_with("Gradle ")),
        );
        // Not Maven's settings.xml, which can hold passwords.
        let parts = ["bin", "boot", "conf/logging", "/etc/maven/m2.conf", "/etc/maven/logging"];
        let parts = parts.map(|part| prefix(&program).join(part));
        Ok(toolchain.with_program(program).showing(parts))
    }

    fn recipe(&self) -> Vec<String> {
        let (path, text) = self.probe();
        let source_set =
            path.split_inclusive('/').take_while(|part| !["java/", "kotlin/"].contains(part));
        let class = text.split_once("public class").map(|(_, class)| class.to_owned());
        [self.command(), vec![source_set.collect()], class.into_iter().collect()].concat()
    }

    fn fetch(&self, fetching: &FetchContext) -> Result<String> {
        let (path, text) = self.probe();
        let files = [
            (path.parse()?, File::plain(text)),
            (INIT_SCRIPT.0.parse()?, File::plain(INIT_SCRIPT.1)),
        ];
        tree::write_all(&fetching.stage, &files.into())?;
        let init_script = fetching.stage.join(INIT_SCRIPT.0).display().to_string();
        let line = self.running(
            self.command(),
            &[self.classes[0].name_beside("JoustProbe")],
            &init_script,
        );
        let mut command = fetching.command(&self.folder, &line);
        let made = Path::new(BUILD_FOLDER);
        if self.tool == Tool::Maven {
            let local = made.join("maven");
            fetching.run(
                command
                    .arg(format!("-Dmaven.repo.local={}", fetching.stage.join(&local).display())),
            )?;
            fetching.keep_folder(local)?;
        } else {
            let home = made.join("gradle");
            fetching.run(command.env("GRADLE_USER_HOME", fetching.stage.join(&home)))?;
            // Only downloads are kept. The rest of Gradle's home is made from this commit's source.
            for part in ["caches/modules-2", "wrapper", "jdks"] {
                fetching.keep_folder(home.join(part))?;
            }
        }
        let mut jars = BTreeSet::new();
        for entry in WalkDir::new(fetching.layer.join(made)) {
            let entry = entry.map_err(std::io::Error::from)?;
            match entry.file_name().to_string_lossy() {
                // Offline, Maven refuses what came from a mirror that it no longer knows of.
                name if name == "_remote.repositories" => fs::remove_file(entry.path())?,
                name if name.ends_with(".jar") => drop(jars.insert(format!("{name}\n"))),
                _ => {}
            }
        }
        Ok(jars.into_iter().collect())
    }

    fn variables(&self, place: Place) -> Vec<(&'static str, String)> {
        // Java sizes its heap and its threads by the host, and takes its home from /etc/passwd.
        let tmp = place.paths.tmp.display();
        let options = format!(
            "-XX:ActiveProcessorCount=2 -XX:MaxRAM=3g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Duser.home={tmp} -Djava.io.tmpdir={tmp}"
        );
        vec![("JAVA_TOOL_OPTIONS", options), ("GRADLE_USER_HOME", place.in_build_folder("gradle"))]
    }

    fn support(&self) -> &'static [(&'static str, &'static str)] {
        &[INIT_SCRIPT]
    }

    fn targets(&self) -> Vec<String> {
        self.classes.iter().map(|class| class.path().to_owned()).collect()
    }

    fn litter(&self) -> &'static [&'static str] {
        &["target", "build", ".gradle", ".kotlin"]
    }

    fn visible(&self, place: Place) -> Vec<String> {
        self.offline(place)
    }

    /// Gradle's first run compiles its scripts, which takes longer than most tests.
    fn build_base(&self, place: Place) -> Vec<String> {
        let command =
            self.running(self.offline(place), &words("none"), &place.input(INIT_SCRIPT.0));
        Vec::from_iter((self.tool != Tool::Maven).then(|| script::line(&command)))
    }

    fn steps(&self, place: Place) -> Vec<Step> {
        let named = self.classes.iter().filter(|_| self.are_changed);
        let classes = Vec::from_iter(named.map(Class::name));
        let mut command = self.running(self.offline(place), &classes, &place.input(INIT_SCRIPT.0));
        let has_modules =
            self.arguments.iter().any(|word| word == "-pl" || word.starts_with("--projects"));
        if self.tool == Tool::Maven && !has_modules {
            command.extend(words("--also-make --projects"));
            command.push(Vec::from_iter(self.modules.iter().cloned()).join(","));
        }
        // Each tool writes reports where the build says, so they are found by their age.
        let gather = r#"find . -type f -name 'TEST-*.xml' -newer "$TMPDIR/joust-began" -exec cat {} + >"$JOUST_REPORTS/results""#;
        let command = format!(r#": >"$TMPDIR/joust-began"; {}; {gather}"#, script::line(&command));
        vec![Step { name: "the build".to_owned(), command }]
    }

    fn read(&self, report: &Report, _: &str) -> Vec<Event> {
        junit::read(report.text)
    }
}
