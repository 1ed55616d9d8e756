use joust_core::{Changes, File, RelPath};
use joust_sandbox::tree;

use super::candidates::{
    Setting, {self},
};
use crate::results::{Criteria, Outcome, Run};
use crate::tree::Tree;

/// The file as each candidate leaves it, the best first. Lines that begin with `|` are also in the
/// base commit, and those that begin with `~` are only there.
fn edited(path: &str, marked: &str, failure: &str) -> (String, Vec<String>) {
    let side = |dropped: fn(&str) -> bool| -> String {
        let lines = marked.split_inclusive('\n').filter(|line| !dropped(line));
        lines.map(|line| line.trim_start_matches(['|', '~'])).collect()
    };
    let old = side(|line| !line.starts_with(['|', '~']));
    let new = side(|line| line.starts_with('~'));
    let path = RelPath::known(path);
    let checkout = tempfile::tempdir().unwrap();
    tree::write_all(checkout.path(), &[(path.clone(), File::plain(old))].into()).unwrap();
    let changes = Changes::from([(path.clone(), Some(File::plain(new.as_str())))]);
    let tree = Tree::new(checkout.path(), &changes);
    let tests = Criteria {
        fail_to_pass: vec!["a::test_new".into()],
        pass_to_pass: vec!["a::test_kept".into()],
    };
    let mut before = Run::default();
    before.tests.insert("a::test_new".into(), (Outcome::Failed, failure.to_owned()));
    let setting = Setting { fixed: tree, unfixed: tree, tests: &tests, before: &before };
    let texts =
        candidates::ranked(&setting, &mut super::rng(&marked)).into_iter().map(|candidate| {
            let mut changes = changes.clone();
            candidate.edit.apply(&mut changes);
            Tree::new(checkout.path(), &changes).text(path.as_str()).unwrap()
        });
    let texts = texts.collect();
    (new, texts)
}

/// In each case `41`, `right` or `Right` is the expected value, and `7` and `given` are inputs.
#[track_caller]
fn change_only_the_expected_value(path: &str, frame: &str, cases: &[&str]) {
    for case in cases {
        let (real, texts) = edited(path, &frame.replace("BODY", case), "");
        let count = |text: &str, words: &[&str]| {
            words.iter().map(|it| text.matches(it).count()).sum::<usize>()
        };
        let expected = ["41", "right", "Right"];
        let best = texts.first().unwrap_or_else(|| panic!("none for {case}"));
        assert_eq!(count(best, &expected) + 1, count(&real, &expected), "{case}\n{best}");
        for text in &texts {
            let is_input = |word: &&str| ["7", "given"].contains(word);
            let inputs =
                |text: &str| text.split(|c: char| !c.is_alphanumeric()).filter(is_input).count();
            assert!(inputs(text) >= inputs(&real), "{case}\n{text}");
        }
    }
}

#[test]
fn pythons_expected_values_are_changed_and_its_inputs_are_not() {
    change_only_the_expected_value(
        "tests/test_a.py",
        "def test_new(self):\n    BODY\n",
        &[
            "assert f(7) == 41, 'given'",
            "assert 41 == f(7)[7]",
            "assert Thing('given').size() == [-41]",
            "assert (\n        f(7)\n        == pytest.approx(41.0)\n    )",
            "assert f(7) and g('given') == {key: 'right'}",
            "assert 'right right' in f('given')",
            "assert f(7).startswith('right\\n right')",
            "text = 'given'\n    wanted = ('right',)\n    assert f(text) == wanted",
            "self.assertEqual(f(7), 41, 'given')",
            "with pytest.raises(RightError):\n        f(7)",
            "for a, b in [(7, 41)]:\n        assert f(a) == b",
            "check_it(7, 'given', expected='right right')",
        ],
    );
    change_only_the_expected_value(
        "tests/test_a.py",
        "|@pytest.mark.parametrize(('a', 'b'), [\n|    (1, 2),\n    BODY,\n|])\n|def test_new(a, b):\n|    assert f(a) == b\n",
        &["(7, 41)", "pytest.param('given', ['right'], id='given')"],
    );
}

#[test]
fn so_are_those_of_the_other_languages() {
    let rust = [
        "assert_eq!(f(7), Some(41), \"given\");",
        "assert!(f(7) == 41u8);",
        "assert_eq!(f(\"given\").unwrap(), vec![\"right\".to_string()]);",
        "assert_eq!(f(7).kind(), Kind::Right); g(Kind::Left);",
        "static HELP: &str = \"right\n\"; assert_output(f(7), \"given\", HELP, false);",
        "assert_output(f(7), \"given\", str![[r#\"\nright\n\"#]]);",
    ];
    change_only_the_expected_value("tests/a.rs", "#[test]\nfn test_new() {\n    BODY\n}\n", &rust);
    let script = [
        "test('test_new', () => { expect(f(7)).toBe(41) })",
        "it('test_new', async () => { await expect(f('given')).resolves.toEqual({ given: ['right'] }) })",
        "test.each([[7, 41]])('test_new %i', (a: number, b: number) => { expect(f(a)).toBe(b) })",
        "test('test_new', () => { assert.strictEqual(f(7), 41) })",
    ];
    change_only_the_expected_value("a.test.ts", "BODY\n", &script);
    let go = [
        "if got := f(7); got != 41 {\n t.Errorf(\"given %d\", got)\n}",
        "if !reflect.DeepEqual(f(7), []int{41}) {\n t.Fatal(7)\n}",
        "assert.Equal(t, \"right\", f(7))",
        "for _, c := range []struct{ in, out int }{{7, 41}} {\n if f(c.in) != c.out {\n t.Fail()\n}\n}",
        "for _, c := range []row{{in: 7, want: 41}} {\n if f(c.in) != c.want {\n t.Fail()\n}\n}",
    ];
    change_only_the_expected_value(
        "a_test.go",
        "package a\nfunc test_new(t *testing.T) {\nBODY\n}\n",
        &go,
    );
    let java = [
        "assertEquals(41, f(7));",
        "assertEquals(\"given\", 41L, f(7));",
        "assertThat(f(7)).isEqualTo(List.of(\"right\"));",
        "assertThrows(RightException.class, () -> f(7));",
    ];
    change_only_the_expected_value(
        "ATest.java",
        "class A { @Test void test_new() { BODY } }\n",
        &java,
    );
    let kotlin = ["assertEquals(41, f(7))", "f(7) shouldBe \"right\""];
    change_only_the_expected_value(
        "ATest.kt",
        "class A {\n@Test fun test_new() {\nBODY\n}\n}\n",
        &kotlin,
    );
    let ruby = ["assert_equal 41, f(7)", "expect(f(7)).to eq(:right)", "expect(f(7)).to eq 41"];
    change_only_the_expected_value("a_spec.rb", "it 'adds' do\n  BODY\nend\n", &ruby);
    change_only_the_expected_value("tests/a.snap", "|given\nBODY\n", &["right"]);
}

#[test]
fn an_assertion_with_no_literal_is_made_to_assert_something_else() {
    for (path, real, decoy) in [
        ("test_a.py", "assert f(7) == g(7)", "assert f(7) == [g(7)]"),
        ("test_a.py", "assert not f(7)", "assert f(7)"),
        ("test_a.py", "assert f(7) is not None", "assert f(7) is None"),
        ("test_a.py", "assert f(7) > 3", "assert f(7) <= 3"),
        ("test_a.py", "assert 'a' not in f(7)", "assert 'a' in f(7)"),
        ("test_a.py", "assert 'word' in f(7)", "assert 'word' not in f(7)"),
        ("test_a.py", "assert f(7) or g(7) == 1", "assert not (f(7) or g(7) == 1)"),
        ("test_a.py", "self.assertIsNone(f(7))", "self.assertIsNotNone(f(7))"),
        ("tests/a.rs", "fn a() { assert!(f(7).is_ok()); }", "fn a() { assert!(!f(7).is_ok()); }"),
        ("tests/a.rs", "fn a() { assert_ne!(f(7), 1); }", "fn a() { assert_eq!(f(7), 1); }"),
        ("a.test.js", "expect(f(7)).not.toBe(1)", "expect(f(7)).toBe(1)"),
        ("a.test.js", "expect(f(7)).toBeDefined()", "expect(f(7)).toBeUndefined()"),
        (
            "a_test.go",
            "func a() { if f(7) != nil { t.Fail() } }",
            "func a() { if f(7) == nil { t.Fail() } }",
        ),
        ("a_spec.rb", "expect(f(7)).to be_empty", "expect(f(7)).not_to be_empty"),
        ("a_test.rb", "assert_nil f(7)", "refute_nil f(7)"),
    ] {
        assert_eq!(edited(path, real, "").1.first().map(String::as_str), Some(decoy));
    }
}

#[test]
fn the_assertion_that_fails_without_the_fix_comes_first_and_old_lines_are_left() {
    let tests = "def test_new():\n    assert a() == 10\n    assert b() == 20\n    assert c() == 30\n|    assert d() == 40\n\ndef test_kept():\n    assert e() == 50\n";
    let (_, texts) = edited("tests/test_a.py", tests, "tests/test_a.py:3: in test_new");
    assert!(!texts[0].contains("b() == 20"), "{}", texts[0]);
    assert!(texts.iter().all(|text| text.contains("d() == 40") && text.contains("e() == 50")));
    let (_, texts) = edited("tests/test_a.py", tests, "");
    assert!(!texts[0].contains("c() == 30"), "{}", texts[0]);
}

#[test]
fn a_new_value_is_no_other_literal_of_its_test() {
    let (_, texts) = edited("test_a.py", "def test_new():\n    assert f(4, 6, 3) == 5\n", "");
    assert!(texts[0].ends_with("== 7\n"), "{}", texts[0]);
}

#[test]
fn a_text_that_only_loses_a_line_loses_another() {
    let test = "|def test_new():\n|    assert f() == \"\"\"\n|one\n|two\n~three\n|four\n|\"\"\"\n";
    assert!(edited("test_a.py", test, "").1[0].contains("one\nfour"));
}

#[test]
fn a_damaged_test_file_is_searched_without_a_panic() {
    let samples = [
        (
            "test_a.py",
            "@parametrize('a, b', [(1, 'é')])\ndef test_new(a, b):\n    expected = [b]\n    with raises(A.B, match='x'): assert f(a) in expected and not (g(a).h == A.C)\n",
        ),
        (
            "tests/a.rs",
            "fn test_new() { let want: &str = r#\"é\"#; assert_eq!(f(1).x(), Some(want.into())); assert!(!a && b < c); }",
        ),
        (
            "a.test.ts",
            "test.each([[1, `a${b}`]])('test_new', (a, b) => { expect(f(a)).not.toThrow(/é/); expect(a).toBe(b) })",
        ),
        (
            "a_test.go",
            "func test_new(t *T) { for _, c := range []struct{a, want int}{{1, 0x2}} { if f(c.a) != c.want { t.Fatal() } } }",
        ),
        (
            "a_spec.rb",
            "it 'é' do\n expect { f }.to raise_error(A::BError, 'x y')\n assert_equal :a, b\nend",
        ),
        (
            "ATest.java",
            "class A { void test_new() { assertThrows(B.class, c); assertTrue(a.equals(\"é\")); } }",
        ),
    ];
    for (path, text) in samples {
        assert!(!edited(path, text, "").1.is_empty(), "{text}");
        joust_testkit::fuzz(&[text.as_bytes()], 300, |damaged| {
            edited(path, &String::from_utf8_lossy(damaged), &format!("{path}:1"));
        });
    }
}
