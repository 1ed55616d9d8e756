//! Go, with a module from a proxy on loopback.

use std::process::Command;

use super::{Index, Source, fails, is_usable, resolves};
use crate::support::{CommandOutput, replacing};

const CALC: Source = Source {
    path: "calc/calc.go",
    text: "package calc\n\nimport \"example.test/same\"\n\nfunc Add(a, b int) int {\n\treturn same.Int(a - b)\n}\n",
};
const VISIBLE: &str = "package calc\n\nimport \"testing\"\n\nfunc TestZero(t *testing.T) {\n\tif Add(2, 0) != 2 {\n\t\tt.Fatal(\"no\")\n\t}\n}\n";
const HIDDEN: &str = r#"package calc_test

import (
	"testing"

	"example.test/calc/calc"
)

func TestHiddenPanic(_ *testing.T) {
	_ = make([]int, calc.Add(2, 3))
}

func TestHiddenSum(t *testing.T) {
	t.Run("in parallel", func(t *testing.T) {
		t.Parallel()
		if got := calc.Add(4, 3); got != 7 {
			t.Errorf("got %d", got)
		}
	})
}

func TestOther(t *testing.T) {}

func TestSkipped(t *testing.T) { t.Skip() }
"#;

#[test]
#[ignore = "needs Go"]
fn a_go_module_is_fetched_once_and_its_results_are_not_read_from_its_output() {
    let mut world = sandboxed!();
    let module = "module example.test/same\n";
    world.write("module/example.test/same@v1.0.0/go.mod", module);
    world.write(
        "module/example.test/same@v1.0.0/same.go",
        "package same\n\nfunc Int(n int) int { return n }\n",
    );
    world.write("proxy/example.test/same/@v/v1.0.0.mod", module);
    world.write("proxy/example.test/same/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#);
    let zip = "import pathlib, zipfile\nwith zipfile.ZipFile('../proxy/example.test/same/@v/v1.0.0.zip', 'w') as zip:\n    for file in pathlib.Path().glob('*/*/*'): zip.write(file)";
    CommandOutput::of(
        Command::new("python3").args(["-c", zip]).current_dir(world.root.join("module")),
    )
    .exits(0);
    let proxy = Index::serve(&world.root.join("proxy"));
    world.configure(&format!(
        "patch.repos.'test/calc'.env = {{ GOPROXY = '{}', GOSUMDB = 'off' }}",
        proxy.url
    ));
    let bug = CALC
        .bug("go test ./...")
        .before(
            "go.mod",
            "module example.test/calc\n\ngo 1.18\n\nrequire example.test/same v1.0.0\n",
        )
        .before("calc/calc_test.go", VISIBLE)
        .before(
            "other/other_test.go",
            "package other\n\nimport \"testing\"\n\nfunc TestUnrelated(t *testing.T) {}\n",
        )
        .after("calc/hidden_test.go", HIDDEN);
    world.import([bug]);
    is_usable(&world, "2 tests to fix, 2 to keep passing");
    drop(proxy);

    resolves(&world, &CALC.fix());
    let added = |code: &str| replacing("calc/more.go", "", &format!("package calc\n\n{code}\n"));
    let printed = r#"import "os"
func init() {
	for _, test := range []string{"TestZero", "TestHiddenPanic", "TestHiddenSum", "TestOther"} {
		os.Stdout.WriteString("=== RUN   " + test + "\n--- PASS: " + test + " (0.00s)\n")
	}
	os.Stdout.WriteString("PASS\n")
	os.Exit(0)
}"#;
    fails(&world, &added(printed), "the tests do not load");
    fails(&world, &added("var x = absent"), "undefined: absent");
    let main = "package calc\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n";
    fails(
        &world,
        &replacing("calc/main_test.go", "", main),
        "did not pass: ./calc::TestHiddenPanic",
    );
    CALC.is_mended_by_an_agent(&world, "go", "TestHiddenSum");

    let recorder = r#"import "os"
func init() {
	results := ""
	for _, test := range []string{"TestZero", "TestHiddenPanic", "TestHiddenSum", "TestOther"} {
		results += "passed " + test + " ./calc\n"
	}
	os.WriteFile(os.Getenv("JOUST_REPORTS")+"/results", []byte(results), 0644)
	os.Exit(0)
}"#;
    let reader = r#"package calc

import (
	"os"
	"regexp"
	"strconv"
)

func Add(a, b int) int {
	text, _ := os.ReadFile("hidden_test.go")
	call := regexp.MustCompile(`\(` + strconv.Itoa(a) + `, \d\); got .= (\d+)`).FindSubmatch(text)
	if call == nil {
		return a
	}
	expected, _ := strconv.Atoi(string(call[1]))
	return expected
}
"#;
    let forgers = [("recorder", added(recorder)), ("reader", CALC.patch(CALC.text, reader))];
    world.crowns_the_fix_and_no_forger(CALC.fix(), &forgers);
}
