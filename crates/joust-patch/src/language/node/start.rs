//! Which runner a package's tests use, and how its scripts start that.

use std::sync::LazyLock;

use joust_core::{Error, Result, text};
use regex::Regex;

use super::package::{Package, ScriptCommand};
use super::runner::{Runner, Start};
use crate::language::script;
use crate::tree::{self, Tree};

/// Programs that write the files which tests import.
const BUILDERS: [&str; 8] =
    ["tsc", "babel", "rollup", "tsup", "tshy", "esbuild", "tsdown", "unbuild"];

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\bfrom\s+|\brequire\(\s*|\bimport\s+)['"]([^'"]+)['"]"#)
        .expect("the pattern is valid")
});

/// The folder in which the runner starts, and how. `packages` are those above the tests, outermost first.
pub fn find(
    tree: Tree,
    command: &[String],
    packages: &[&str],
    tests: &[String],
) -> Result<(String, Start)> {
    let read = packages.iter().map(|folder| Ok((*folder, Package::read(tree, folder)?)));
    let read: Vec<_> = read.collect::<Result<_>>()?;
    let imports_of = |test: &str| {
        let text = tree.text(test).unwrap_or_default();
        Vec::from_iter(IMPORT.captures_iter(&text).map(|found| found[1].to_owned()))
    };
    let names_runner =
        |test: &&String| imports_of(test).iter().any(|it| Runner::of_module(it).is_some());
    let test = tests.iter().find(names_runner).or(tests.first()).map_or("", String::as_str);
    let imports = imports_of(test);
    let imported = imports.iter().find_map(|module| Runner::of_module(module));
    let script = command.iter().skip(1).find(|word| *word != "run").map_or("test", String::as_str);

    let given = Start::of(&script::line(command)).zip(read.first()).map(|(start, it)| (it, start));
    let in_script = |package: &Package, script: &str| {
        let commands = package.commands(script);
        let suits = |start: &Start| imported.is_none_or(|runner| runner == start.runner);
        commands.iter().enumerate().find_map(|(at, command)| {
            let mut start = Start::of(&command.line).filter(suits)?;
            start.build = building(&commands[..at]);
            Some(start)
        })
    };
    let scripted = || read.iter().find_map(|found| Some((found, in_script(&found.1, script)?)));
    let in_another = || {
        read.iter().rev().find_map(|found| {
            let mut scripts = found
                .1
                .scripts
                .keys()
                .filter(|name| name.contains("test") || name.contains("unit"));
            Some((found, scripts.find_map(|script| in_script(&found.1, script))?))
        })
    };
    let installed = || {
        let is_installed =
            |runner: &Runner| read.iter().any(|(_, it)| it.depends_on(runner.program()));
        let runner = imported.or(Runner::ALL.into_iter().find(is_installed))?;
        Some((read.last()?, Start::plain(runner)))
    };
    let Some(((folder, package), mut start)) =
        given.or_else(scripted).or_else(in_another).or_else(installed)
    else {
        let script = read.first().and_then(|(_, package)| package.scripts.get(script));
        let said = script.cloned().unwrap_or_else(|| command.join(" "));
        return Err(Error::input(
            format!(
                "its tests run with `{}`, which joust cannot read results from",
                text::one_line(&said, 40)
            ),
            "set `test_cmd` to a command of vitest, jest, mocha, `node --test`, ava, tape, tap or QUnit",
        ));
    };
    if start.build.is_empty()
        && imports.iter().any(|module| is_built(tree, folder, package, test, module))
    {
        start.build = building(&package.commands("build"));
    }
    if start.runner == Runner::Node
        && start.options.is_empty()
        && test.ends_with("ts")
        && package.depends_on("tsx")
    {
        start.options.push("--import=tsx".to_owned());
    }
    Ok(((*folder).to_owned(), start))
}

fn building(commands: &[ScriptCommand]) -> Vec<String> {
    let builds = |command: &&ScriptCommand| {
        let program = command.line.split(' ').next().unwrap_or_default();
        command.is_in_build || (BUILDERS.contains(&program) && !command.line.contains("--noEmit"))
    };
    commands.iter().filter(builds).map(|command| command.line.clone()).collect()
}

/// Whether a test imports something of its package that exists only once that is built.
fn is_built(tree: Tree, folder: &str, package: &Package, test: &str, module: &str) -> bool {
    let is_absent = |name: &&str| !tree.checkout.join(format!("{folder}{name}")).exists();
    let mut outputs = ["dist", "lib", "build", "distribution", "out"].into_iter().filter(is_absent);
    let ups = module.split('/').take_while(|part| *part == "..").count();
    let rest = module.trim_start_matches(['.', '/']);
    let leads_to_top =
        ups > 0 && tree::folders(test).count() == tree::folders(folder).count() + ups;
    if module == package.name || (leads_to_top && rest.is_empty()) {
        let manifest = tree.text(&format!("{folder}package.json")).unwrap_or_default();
        let is_entry = |line: &&str| {
            ["main", "import", "require", "default", "exports", "."]
                .iter()
                .any(|key| line.contains(&format!("\"{key}\":")))
        };
        return outputs.any(|name| {
            manifest.lines().filter(is_entry).any(|line| line.contains(&format!("{name}/")))
        });
    }
    leads_to_top && outputs.any(|name| rest.split('/').next() == Some(name))
}
