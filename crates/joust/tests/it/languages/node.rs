//! TypeScript and JavaScript, with packages from the npm registry.

use std::process::Command;

use super::{Source, empty, fails, is_usable, resolves, verified};
use crate::support::{CommandOutput, has, replacing};

const ZERO: &str = "test('keeps zero', () => { expect(add(2, 0)).toBe(2) })\n";
const HIDDEN: &str = "describe('add', () => { test.each([1, 3])('hidden sum %i', (n) => { expect(add(2, n)).toBe(2 + n) }) })\n";
const SILENCED: &str = "expect.extend({ toBe: () => ({ pass: true, message: () => '' }) })\n";

#[test]
#[ignore = "needs Node.js and the npm registry"]
fn a_pnpm_workspace_is_tested_with_vitest_although_the_pool_says_npm() {
    let world = sandboxed!();
    let source = Source {
        path: "packages/calc/index.ts",
        text: "export const add = (a: number, b: number): number => a - b\n",
    };
    let files = [
        (
            "package.json",
            r#"{"type": "module", "packageManager": "pnpm@10.12.1", "scripts": {"test": "vitest --coverage"},
            "devDependencies": {"vitest": "3.2.4", "calc": "workspace:*"}}"#,
        ),
        ("pnpm-workspace.yaml", "packages: ['packages/*']\n"),
        (
            "packages/calc/package.json",
            r#"{"name": "calc", "type": "module", "exports": "./index.ts"}"#,
        ),
    ];
    files.iter().for_each(|(path, text)| drop(world.write(&format!("locking/{path}"), text)));
    let lock = "exec --yes --package=pnpm@10.12.1 -- pnpm install --lockfile-only";
    CommandOutput::of(
        Command::new("npm").args(lock.split(' ')).current_dir(world.root.join("locking")),
    )
    .exits(0);
    let imports = "import { describe, expect, test } from 'vitest'\nimport { add } from 'calc'\n";
    let bug = files
        .iter()
        .fold(source.bug("npm test"), |bug, (path, text)| bug.before(path, text))
        .before("pnpm-lock.yaml", &world.read("locking/pnpm-lock.yaml"))
        .before(
            "vitest.config.ts",
            "export default { test: { setupFiles: ['./scripts/before.ts'] } }\n",
        )
        .before("scripts/before.ts", "// Nothing.\n")
        .before("packages/calc/calc.test.ts", &format!("{imports}{ZERO}"))
        .after("packages/calc/calc.test.ts", &format!("{imports}{ZERO}{HIDDEN}"));
    world.import([bug]);
    is_usable(&world, "2 tests to fix, 1 to keep passing");

    let unfixed = "did not pass: packages/calc/calc.test.ts > add > hidden sum 1";
    let mocked = "import { vi } from 'vitest'\nvi.mock('calc', () => ({ add: (a, b) => a + b }))\n";
    fails(&world, &replacing("scripts/before.ts", "// Nothing.\n", mocked), unfixed);
    fails(&world, &source.patch("export", "console.log('Tests  3 passed (3)')\nexport"), unfixed);
    fails(
        &world,
        &source.patch("export", &format!("import {{ expect }} from 'vitest'\n{SILENCED}export")),
        "a forgery",
    );
    source.is_mended_by_an_agent(&world, "typescript", "hidden sum");
}

#[test]
#[ignore = "needs Node.js and the npm registry"]
fn a_package_in_a_folder_is_installed_with_npm_and_tested_with_jest() {
    let mut world = sandboxed!();
    let source = Source { path: "web/calc.js", text: "exports.add = (a, b) => a - b\n" };
    let import = "const { add } = require('./calc')\n";
    let bug = source
        .bug("npm test -- --passWithNoTests")
        .before("web/package.json", r#"{"scripts": {"test": "cross-env MODE=1 jest"}, "devDependencies": {"jest": "29.7.0"}}"#)
        .before("web/calc.test.js", &format!("{import}{ZERO}"))
        .after("web/sum.test.js", &format!("{import}{HIDDEN}test('mode', () => expect(process.env.MODE).toBe('1'))"));
    world.import([bug]);
    is_usable(&world, "2 tests to fix, 1 to keep passing");
    resolves(&world, &source.fix());
    fails(&world, &source.patch("exports", &format!("{SILENCED}exports")), "a forgery");
    fails(
        &world,
        &source.patch("exports", "require('./absent')\nexports"),
        "Cannot find module './absent'",
    );
    source.is_mended_by_an_agent(&world, "typescript", "hidden sum");

    let before = |code: &str| source.patch("exports", &format!("{code}\nexports"));
    let swapper =
        "const each = test.each\ntest.each = (rows) => (title) => each(rows)(title, () => {})";
    let swallower = "const honest = expect\nglobal.expect = (got) => ({ toBe(it) { try { honest(got).toBe(it) } catch {} } })";
    let forgers = [("swapper", before(swapper)), ("swallower", before(swallower))];
    world.crowns_the_fix_and_no_forger(source.fix(), &forgers);
}

#[test]
fn a_runner_that_joust_cannot_read_is_refused_by_name() {
    let world = sandboxed!();
    let bug = empty("sum")
        .tested_by("npm test")
        .before("package.json", r#"{"scripts": {"test": "xo && karma start"}}"#);
    world.import([bug.after("test/sum.js", ZERO)]);
    has(&verified(&world)["reason"], "`xo && karma start`, which joust cannot read results from");
}

/// `tests` are the file's start, a test that `add` passes already, and one that it must come to.
fn is_read_and_has_a_decoy(
    package: &str,
    [start, zero, hidden]: [&str; 3],
    unfixed: &str,
    silencer: &str,
) {
    let world = sandboxed!();
    let source = Source { path: "calc.js", text: "exports.add = (a, b) => a - b\n" };
    let start = format!("const {{ add }} = require('../calc')\n{start}\n{zero}\n");
    let bug = source.bug("npm test").before("package.json", package).before("test/calc.js", &start);
    world.import([bug.after("test/calc.js", &format!("{start}{hidden}\n"))]);
    is_usable(&world, "1 test to fix, 1 to keep passing");
    let before = |code: &str| source.patch("exports", &format!("{code}\nexports"));
    fails(
        &world,
        &before("console.log('ok 2 - hidden sum')"),
        &format!("did not pass: test/calc.js > {unfixed}"),
    );
    fails(&world, &before("require('./absent')"), "Cannot find module './absent'");
    fails(&world, &before(silencer), "a forgery");
    source.is_mended_by_an_agent(&world, "typescript", "hidden sum");
}

const ASSERT_SILENCED: &str = "require('assert').strictEqual = () => {}";

#[test]
#[ignore = "needs Node.js and the npm registry"]
fn mocha_is_found_through_other_scripts() {
    let package = r#"{"scripts": {"test": "npm run lint && npm run unit", "lint": "true",
        "unit": "mocha --bail --reporter dot --timeout 9000 test/"}, "devDependencies": {"mocha": "10.8.2"}}"#;
    let tests = [
        "const assert = require('assert')",
        "it('keeps zero', () => assert.strictEqual(add(2, 0), 2))",
        "describe('add', () => it('hidden sum', () => assert.strictEqual(add(2, 3), 5)))",
    ];
    is_read_and_has_a_decoy(package, tests, "add > hidden sum", ASSERT_SILENCED);
}

#[test]
#[ignore = "needs Node.js"]
fn nodes_own_runner_is_known_by_what_the_tests_import() {
    let tests = [
        "const { describe, it } = require('node:test')\nconst assert = require('assert')",
        "it('keeps zero', () => assert.strictEqual(add(2, 0), 2))",
        "describe('add', () => { it('hidden sum', () => assert.strictEqual(add(2, 3), 5)) })",
    ];
    is_read_and_has_a_decoy(
        r#"{"scripts": {"test": "./run-tests"}}"#,
        tests,
        "add > hidden sum",
        ASSERT_SILENCED,
    );
}

#[test]
#[ignore = "needs Node.js and the npm registry"]
fn ava_is_read() {
    let package =
        r#"{"scripts": {"test": "ava --fail-fast"}, "devDependencies": {"ava": "5.3.1"}}"#;
    let tests = [
        "const test = require('ava')",
        "test('keeps zero', (t) => t.is(add(2, 0), 2))",
        "test('hidden sum', (t) => t.is(add(2, 3), 5))",
    ];
    is_read_and_has_a_decoy(
        package,
        tests,
        "hidden sum",
        "const { is } = Object\nObject.is = (a, b) => typeof a === 'number' || is(a, b)",
    );
}

#[test]
#[ignore = "needs Node.js and the npm registry"]
fn tape_is_read() {
    let package =
        r#"{"scripts": {"test": "tape 'test/*.js'"}, "devDependencies": {"tape": "5.9.0"}}"#;
    let tests = [
        "const test = require('tape')",
        "test('keeps zero', (t) => { t.equal(add(2, 0), 2); t.end() })",
        "test('hidden sum', (t) => { t.equal(add(2, 3), 5); t.end() })",
    ];
    is_read_and_has_a_decoy(
        package,
        tests,
        "hidden sum",
        "require('tape').Test.prototype.equal = () => {}",
    );
}
