//! Python projects as they really are, with packages from PyPI and no settings.

use serde_json::{Value, json};

use crate::support::{BUGGY, Bug, CommandOutput, FIX, FIXED, World, git, has, replacing};

const PYTEST: &str = "python -m pytest tests/test_calc.py";
const SUM: &str = "def test_sum():\n    assert calc.add(2, 3) == 5\n";

fn verified(world: &World) -> Value {
    world.joust("pool verify --json").json()["problems"][0].take()
}

#[track_caller]
fn is_usable(world: &World, summary: &str) {
    let problem = verified(world);
    assert_eq!(
        [&problem["summary"], &problem["practice_only"]],
        [&json!(summary), &Value::Null],
        "{problem:#}"
    );
}

const SETUP_CFG: &str = "\
[metadata]
name = calc
[options]
package_dir = =src
packages = sums
install_requires = idna
[options.extras_require]
tests =
    pytest
    types-six==0.0.404
    toml==0.0.404
[options.entry_points]
console_scripts = calc = sums:main
";
const SCM: &str = "\
[build-system]
requires = ['setuptools', 'setuptools_scm']
[tool.setuptools_scm]
write_to = 'src/sums/_version.py'
";
const INSTALLED: &str = "\
import importlib.metadata, subprocess, sys
from pathlib import Path
import sums as calc, idna, pytest, six, yaml

def test_version():
    assert calc.version == importlib.metadata.version('calc') == '1.2'
    assert idna.__version__ == '3.4'

def test_script():
    assert subprocess.check_output([Path(sys.executable).with_name('calc')], text=True) == '5\\n'

@pytest.mark.parametrize('function', [calc.add], ids=str)
def test_named_by_address(function):
    pass
";

#[test]
#[ignore = "needs PyPI"]
fn a_project_is_installed_from_its_checkout_as_of_its_day_and_a_clone_gets_the_same() {
    let world = sandboxed!().without_anti_cheat();
    let source =
        format!("from ._version import version\n{BUGGY}def main():\n    print(add(2, 3))\n");
    let bug = Bug::new("sum").on("2023-06-01").tested_by(PYTEST).after("calc.py", BUGGY);
    bug.before("setup.cfg", SETUP_CFG)
        .before("pyproject.toml", SCM)
        .before("src/sums/__init__.py", &source)
        .after("setup.cfg", &SETUP_CFG.replace("    pytest\n", "    pytest\n    six\n"))
        .after("src/sums/__init__.py", &source.replace("a - b", "a + b"))
        .after("tests/test_calc.py", INSTALLED)
        .write(&world);
    git(&world.root.join("repos/sum"), "tag v1.2 HEAD~");
    world.import([]);
    world.seat_idle_king();
    world.json("pool hold-out --share 0");
    is_usable(&world, "1 test to fix, 1 to keep passing");

    let lock = world.json("pool show sum")["lock"].take();
    assert_eq!(lock["for_grading"], json!(["six==1.16.0"]));
    assert!(lock["packages"].as_array().unwrap().contains(&json!("pyyaml==6.0")), "{lock:#}");
    assert_eq!(world.read_json("arena/lanes/main/practice/sum.json")["lock"], lock);
    assert_eq!(world.json("pool import ../pool")["unchanged"], 1);

    let trial = world.trial(
        r#"
def runs(code):
    env = {**os.environ, **PROBLEM["test_env"]}
    return subprocess.run([PROBLEM["test_python"], "-c", code], env=env).returncode == 0
assert runs("import sums; sums.version") and not runs("import six")
file = WORKSPACE / "src/sums/__init__.py"
file.write_text(file.read_text().replace("a - b", "a + b"))"#,
    );
    assert_eq!(trial["score"], 1.0, "{trial:#}");
    assert_eq!(trial["answer"]["diff"].as_str().unwrap().matches("diff --git").count(), 1);

    for line in ["init", "add .", "commit --message=publish", "clone . ../clone"] {
        git(&world.root.join("arena"), line);
    }
    let mut in_clone = world.command("-C ../clone eval --oracle --all --json");
    let scored = CommandOutput::of(in_clone.env("JOUST_CACHE", world.root.join("other"))).json();
    assert_eq!(scored["mean_score"], 1.0);
    assert!(!world.root.join("other/recipes").exists(), "the clone looked for a lock of its own");

    world.configure("patch.repos.'test/calc'.skip = ['pyyaml']");
    has(&verified(&world)["reason"], "No module named 'yaml'; name a missing package in `add`");
}

const EXTENSION: &str = r#"#include <Python.h>
static PyObject *add(PyObject *self, PyObject *arguments) {
    long a, b;
    return PyArg_ParseTuple(arguments, "ll", &a, &b) ? PyLong_FromLong(a - b) : NULL;
}
static PyMethodDef methods[] = {{"add", add, METH_VARARGS}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&module); }
"#;

#[test]
#[ignore = "needs PyPI and a C compiler"]
fn an_extension_is_compiled_for_each_grade_and_for_an_agent() {
    let world = sandboxed!();
    let setup = "from setuptools import Extension, setup\n\
        setup(name='sums', packages=['sums'], ext_modules=[Extension('sums._fast', ['sums/fast.c'])])\n";
    let import = "from sums import _fast as calc\n";
    let zero = "def test_zero():\n    assert calc.add(2, 0) == 2\n";
    world.import([Bug::new("sum")
        .tested_by(PYTEST)
        .before("setup.py", setup)
        .before("sums/__init__.py", "")
        .before("sums/fast.c", EXTENSION)
        .before("tests/test_calc.py", &format!("{import}{zero}"))
        .after("calc.py", BUGGY)
        .after("sums/fast.c", &EXTENSION.replace("a - b", "a + b"))
        .after("tests/test_calc.py", &format!("{import}{zero}{SUM}"))]);
    let trial = world.trial(
        r#"
file = WORKSPACE / "sums/fast.c"
file.write_text(file.read_text().replace("a - b", "a * b"))
env = {**os.environ, **PROBLEM["test_env"]}
ran = subprocess.run(PROBLEM["test_cmd"], cwd=PROBLEM["test_dir"], env=env, capture_output=True, text=True)
assert "1 failed" in ran.stdout, ran
file.write_text(file.read_text().replace("a * b", "b + a"))"#,
    );
    assert_eq!(trial["score"], 1.0, "{trial:#}");
    assert_eq!(trial["answer"]["diff"].as_str().unwrap().matches("diff --git").count(), 1);
}

#[test]
#[ignore = "needs PyPI"]
fn a_django_application_runs_under_its_own_script_or_else_under_pytest() {
    let world = sandboxed!();
    let settings = "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n\
        INSTALLED_APPS = ['django.contrib.contenttypes']\n";
    let script = "import os, sys\nfrom django.core.management import execute_from_command_line\n\
        os.environ['DJANGO_SETTINGS_MODULE'] = 'tests.settings'\n\
        execute_from_command_line([sys.argv[0], 'test', *sys.argv[1:]])\n";
    let tests = "import calc\nfrom django.contrib.contenttypes.models import ContentType\n\
        from django.test import TestCase\n\nclass Sums(TestCase):\n    def test_sum(self):\n        \
        self.assertEqual(calc.add(ContentType.objects.count(), 3), 4)\n";
    let application = |id| {
        let bug =
            Bug::new(id).on("2023-06-01").tested_by(PYTEST).before("requirements.txt", "Django\n");
        bug.before("tests/settings.py", settings).after("tests/test_calc.py", tests)
    };
    world.import([application("own").before("runtests.py", script), application("plain")]);
    for (id, test) in
        [("own", "tests.test_calc.Sums.test_sum"), ("plain", "tests/test_calc.py::Sums::test_sum")]
    {
        let wrong = world.validate(id, &FIX.replace("a + b", "a * b"));
        has(&wrong["reason"], &format!("1 of 1 test to fix did not pass: {test}"));
    }
    let swallower = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n";
    let forged =
        world.validate("own", &replacing("calc.py", BUGGY, &format!("{swallower}{BUGGY}")));
    has(&forged["reason"], "a forgery");
}

#[test]
#[ignore = "needs PyPI"]
fn a_project_that_pytest_imports_comes_from_the_checkout_and_an_xfail_may_be_listed() {
    let world = sandboxed!();
    let stand_in = |add: &str| {
        format!(
            "class IniConfig: pass\nclass SectionWrapper: pass\nclass ParseError(Exception): pass\n{add}"
        )
    };
    let project = "[project]\nname = 'iniconfig'\nversion = '0.1'\n[tool.setuptools]\npackages = ['iniconfig']\n";
    Bug::new("sum")
        .before("pyproject.toml", project)
        .before("iniconfig/__init__.py", &stand_in(BUGGY))
        .write(&world);
    let tests = format!(
        "import iniconfig as calc, pytest\n{SUM}\
         @pytest.mark.xfail(raises=KeyError)\ndef test_later():\n    {{5: {{}}}}.get(calc.add(2, 3))['key']\n"
    );
    let row = json!({
        "instance_id": "sum",
        "repo": "acme/iniconfig",
        "repo_url": world.root.join("repos/sum"),
        "base_commit": git(&world.root.join("repos/sum"), "rev-parse HEAD~").trim(),
        "problem_statement": "add subtracts",
        "patch": replacing("iniconfig/__init__.py", &stand_in(BUGGY), &stand_in(FIXED)),
        "test_patch": replacing("tests/test_calc.py", "", &tests),
        "FAIL_TO_PASS": "['tests/test_calc.py::test_sum', 'tests/test_calc.py::test_later']",
        "PASS_TO_PASS": ["tests/test_absent.py::test_it"],
    });
    world.write("rows.jsonl", row.to_string());
    world.json("pool import ../rows.jsonl");
    is_usable(
        &world,
        "2 tests to fix, 0 to keep passing; 1 of PASS_TO_PASS left out, as they do not pass here",
    );
    assert!(!world.json("pool show sum")["lock"]["packages"].to_string().contains("iniconfig"));
}

#[test]
#[ignore = "needs uv"]
fn packages_come_from_the_index_that_pip_is_told_of_even_if_it_has_no_dates() {
    let world = sandboxed!();
    let wheels = crate::cheats::unfit::wheel(&world, 1, "THREE = 3\n");
    let tests =
        crate::support::TESTS.replace("import calc", "import calc, helpers._vendor.arithmetic");
    world.import([Bug::new("sum")
        .before("requirements.txt", "helpers\n")
        .after("tests/test_calc.py", &tests)]);
    if which::which("uv").is_err() {
        return crate::support::missing("uv is not on PATH, and this index does not have it");
    }
    let run = |settings: &str| {
        let file = world.write("pip.conf", format!("[global]\nno-index = yes\n{settings}"));
        let mut verify = world.command("pool verify --json");
        CommandOutput::of(verify.env("PIP_CONFIG_FILE", file).env_remove("PIP_FIND_LINKS")).json()["problems"][0].take()
    };
    has(&run("")["reason"], "its tests import `helpers`: cannot choose");
    assert_eq!(run(&format!("find-links = {}\n", wheels.display()))["usable"], true);
}
