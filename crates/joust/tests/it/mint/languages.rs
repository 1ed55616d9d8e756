//! Minting under pytest, in JavaScript and in Rust.

use crate::support::{World, has};

#[track_caller]
fn mints(world: &World, files: &[(&str, &str)], said: &str) {
    world.commit_repository("fees", files);
    let minted = world.json("pool mint ../fees --count 1 --hold-out 0");
    assert_eq!(minted["added"].as_array().unwrap().len(), 1, "{minted:#}");
    world.only_a_mend_resolves();
    let problem = &world.problems()[0];
    has(&problem["issue_body"], said);
    assert!(!problem["issue_body"].as_str().unwrap().contains("src/"));
    assert!(!problem["reference"].as_str().unwrap().contains("unused"), "no test covers that");
}

#[test]
#[ignore = "needs PyPI"]
fn a_report_gives_the_parameters_of_a_pytest_case() {
    let source = "def fee(days):\n    due = 2\n    due += days\n    return due\n\n\ndef unused(days):\n    days += 1\n    return days\n";
    let tests = "import pytest\nfrom fees import fee\n\n\n@pytest.mark.parametrize('days, due', [(3, 5), (40, 42)])\ndef test_fee(days, due):\n    assert fee(days) == due\n";
    mints(
        &sandboxed!(),
        &[("fees.py", source), ("tests/test_fees.py", tests)],
        "days = 3\ndue = 5",
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_fault_is_planted_in_javascript() {
    let source = "exports.fee = function (days) {\n  let due = 2;\n  due += days;\n  return due;\n};\n\nexports.unused = function (days) {\n  days += 1;\n  return days;\n};\n";
    let case = |days: u32| {
        format!(
            "\ntest('{days} days', () => {{\n  assert.strictEqual(fee({days}), {});\n}});\n",
            days + 2
        )
    };
    let tests = format!(
        "const test = require('node:test');\nconst assert = require('node:assert');\nconst {{ fee }} = require('../src/fees');\n{}{}{}",
        case(3),
        case(40),
        case(0)
    );
    let package = r#"{"name": "fees", "version": "1.0.0", "scripts": {"test": "node --test"}}"#;
    mints(
        &sandboxed!(),
        &[("package.json", package), ("src/fees.js", source), ("test/fees.test.js", &tests)],
        "fee(3), 5",
    );
}

#[test]
#[ignore = "compiles Rust"]
fn a_fault_and_its_tests_may_share_a_rust_file() {
    let case = |days: u32| {
        format!(
            "\n    #[test]\n    fn days_{days}() {{\n        assert_eq!(fee({days}), {});\n    }}\n",
            days + 2
        )
    };
    let source = format!(
        "#![no_std]\n\npub fn fee(days: u32) -> u32 {{\n    let mut due = 2;\n    due += days;\n    due\n}}\n\n\
         pub fn unused(mut days: u32) -> u32 {{\n    days += 1;\n    days\n}}\n\n\
         #[cfg(test)]\nmod tests {{\n    use super::*;\n{}{}{}}}\n",
        case(3),
        case(40),
        case(0)
    );
    let manifest = "[package]\nname = 'fees'\nversion = '1.0.0'\nedition = '2021'\n";
    mints(
        &sandboxed!(),
        &[("Cargo.toml", manifest), ("src/lib.rs", &source)],
        "left: 2\n right: 5",
    );
}
