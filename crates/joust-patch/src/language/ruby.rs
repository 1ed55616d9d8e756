//! Ruby, with Bundler, and rspec or minitest.

use std::path::PathBuf;

use joust_core::Result;

use super::Repository;
use super::fetch::FetchContext;
use super::project::{Place, Project, Subjects, words};
use super::script::{
    Report, Step, {self},
};
use super::toolchain::{Finder, Toolchain};
use crate::results::{
    Event, {self},
};
use crate::tree::{Tree, lies_in, name};

const INSTALL: &str = "Ruby with Bundler (on Debian: ruby and ruby-bundler)";
/// Prints the interpreter, its version, its gem folders, and the installed releases of the project.
const PROBE: &str = "own = Dir['*.gemspec'].flat_map { |file| Gem::Specification.find_all_by_name(File.basename(file, '.gemspec')) }
puts RbConfig.ruby, RUBY_DESCRIPTION, Gem.path.join(':'), own.map(&:full_gem_path).join(':')";
const EVERY_MINITEST: &str = "files = ARGV.slice!(0..); (files.empty? ? Dir['test/**/{*_test,test_*}.rb'] : files).each { |file| require File.expand_path(file) }";

pub fn is_test(path: &str) -> bool {
    let is_library = path.starts_with("lib/") || path.starts_with("app/");
    !is_library && (lies_in(path, &["spec", "test", "tests"]) || holds_tests(path))
}

pub fn is_manifest(path: &str) -> bool {
    name(path).starts_with("Gemfile") || path.ends_with(".gemspec") || lies_in(path, &[".bundle"])
}

pub fn steers_runner(path: &str) -> bool {
    let library = path.rsplit_once("lib/").map_or(path, |(_, inside)| inside);
    let library = library.split(['/', '.']).next().unwrap_or_default();
    // The runners would load these in place of their own, or as plug-ins.
    ["rspec", "minitest", "bundler", "rubygems_plugin"].contains(&library)
        || [".rspec", ".rspec-local", ".simplecov", ".ruby-version", "Rakefile"]
            .contains(&name(path))
        || path.starts_with("vendor/cache/")
}

pub fn holds_tests(path: &str) -> bool {
    let name = name(path);
    name.ends_with("_spec.rb")
        || name.ends_with("_test.rb")
        || (name.starts_with("test_") && !name.starts_with("test_helper"))
}

#[derive(Clone, Copy, PartialEq)]
enum TestRunner {
    Rspec,
    Minitest,
}

pub struct Ruby {
    folder: String,
    runner: TestRunner,
    /// With no Gemfile, the host's own gems are used.
    has_gemfile: bool,
    files: Vec<String>,
}

impl Ruby {
    pub fn open(repository: &Repository, command: &[String], subjects: Subjects) -> Result<Self> {
        let fixed = repository.fixed;
        let bundled = fixed
            .holding(subjects.start(), &["Gemfile"])
            .first()
            .map(|folder| (*folder).to_owned());
        let folder = bundled.clone().unwrap_or_default();
        // gitminer's commands also name helpers, and files that the reference deletes.
        let named = command.iter().map(|word| word.trim_start_matches("./").to_owned());
        let mut files: Vec<_> = named.filter(|path| holds_tests(path) && fixed.has(path)).collect();
        if files.is_empty() {
            files = subjects.files;
            files.retain(|path| is_test(path));
        }
        let is_spec = |path: &String| path.ends_with("_spec.rb");
        let is_rspec = match command.iter().any(|word| name(word) == "rspec") {
            true => files.is_empty() || files.iter().any(is_spec),
            false => files.iter().all(is_spec) && !uses_minitest(fixed, &folder),
        };
        files.retain(|path| path.starts_with(&folder) && (is_spec(path) || !is_rspec));
        let runner = if is_rspec { TestRunner::Rspec } else { TestRunner::Minitest };
        Ok(Self { folder, runner, has_gemfile: bundled.is_some(), files })
    }
}

/// Minitest has specs too.
fn uses_minitest(tree: Tree, folder: &str) -> bool {
    let helpers = ["spec/spec_helper.rb", "test/test_helper.rb"].iter();
    let mut texts = helpers.filter_map(|helper| tree.text(&format!("{folder}{helper}")));
    texts.any(|text| text.contains("minitest/autorun"))
}

impl Project for Ruby {
    fn folder(&self) -> &str {
        &self.folder
    }

    fn toolchain(&self, finder: &Finder) -> Result<Toolchain> {
        let said = finder.ask(&finder.program("ruby", INSTALL)?, &["-e", PROBE], INSTALL)?;
        let mut lines = said.lines();
        let [ruby, version, gems, releases] = [(); 4].map(|()| lines.next().unwrap_or_default());
        let mut toolchain =
            Toolchain::new(version).with_program(ruby).showing(gems.split(':').map(PathBuf::from));
        toolchain.variables.insert("GEM_PATH".to_owned(), gems.to_owned());
        toolchain.hidden.extend(releases.split_terminator(':').map(PathBuf::from));
        if !self.has_gemfile {
            let gem = if self.runner == TestRunner::Rspec { "rspec" } else { "minitest" };
            let ask = format!("puts Gem::Specification.find_by_name('{gem}').full_name");
            let install = format!(
                "the gem `{gem}` (on Debian: ruby-{gem}), or give the repository a Gemfile"
            );
            toolchain.version += &finder.ask(ruby.as_ref(), &["-e", &ask], &install)?;
        }
        // A link such as Debian's leads to a program of another name.
        Ok(toolchain.showing([ruby.into()]))
    }

    fn recipe(&self) -> Vec<String> {
        vec![format!("rspec: {}", !self.has_gemfile && self.runner == TestRunner::Rspec)]
    }

    fn fetch(&self, fetching: &FetchContext) -> Result<String> {
        if !self.has_gemfile {
            return Ok(String::new());
        }
        let bundler = ["ruby", "-e", "load Gem.activate_bin_path('bundler', 'bundle')", "install"];
        let mut install = fetching.command(&self.folder, &bundler.map(str::to_owned));
        install.env("BUNDLE_PATH", fetching.store.join("gems"));
        fetching.run(install.env("BUNDLE_APP_CONFIG", fetching.store.join("config")))?;
        fetching.keep_lock(&format!("{}Gemfile.lock", self.folder))
    }

    fn variables(&self, place: Place) -> Vec<(&'static str, String)> {
        // Rails would fork a worker for each core.
        let mut variables =
            vec![("RAILS_ENV", "test".to_owned()), ("PARALLEL_WORKERS", "1".to_owned())];
        if self.has_gemfile {
            variables.extend([
                ("RUBYOPT", "-rbundler/setup".to_owned()),
                ("BUNDLE_GEMFILE", place.in_workspace(&format!("{}Gemfile", self.folder))),
                ("BUNDLE_PATH", place.in_store("gems")),
                ("BUNDLE_APP_CONFIG", place.in_store("config")),
            ]);
        }
        variables
    }

    fn support(&self) -> &'static [(&'static str, &'static str)] {
        &[("tests.rb", include_str!("../../runners/tests.rb"))]
    }

    fn targets(&self) -> Vec<String> {
        self.files.clone()
    }

    fn litter(&self) -> &'static [&'static str] {
        &["Gemfile.lock", "coverage"]
    }

    fn visible(&self, _: Place) -> Vec<String> {
        match self.runner {
            // It looks in `spec` only when it is started under its own name.
            TestRunner::Rspec => {
                words("ruby -rrspec/core -e $0='rspec';RSpec::Core::Runner.invoke --")
            }
            TestRunner::Minitest => {
                [words("ruby -Ilib -Itest -rminitest/autorun -e"), vec![EVERY_MINITEST.to_owned()]]
                    .concat()
            }
        }
    }

    fn steps(&self, place: Place) -> Vec<Step> {
        let runner = if self.runner == TestRunner::Rspec { "rspec" } else { "minitest" };
        let start = ["ruby", &place.input("tests.rb"), runner].map(str::to_owned);
        let files = self.files.iter().map(|file| format!("./{}", &file[self.folder.len()..]));
        let command: Vec<_> = start.into_iter().chain(files).collect();
        vec![Step { name: runner.to_owned(), command: script::line(&command) }]
    }

    fn read(&self, report: &Report, _: &str) -> Vec<Event> {
        let is_result = |event: &Event| !matches!(event, Event::Started | Event::Finished);
        results::events(report.text.as_bytes()).filter(is_result).collect()
    }
}
