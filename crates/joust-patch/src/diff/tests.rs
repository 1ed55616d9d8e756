use std::collections::BTreeMap;
use std::process::Command;

use joust_core::{Changes, File, Files, RelPath};
use joust_sandbox::tree;

use super::{changes, section};

const EDIT: &str = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";

fn base(files: &Files) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    tree::write_all(folder.path(), files).unwrap();
    folder
}

/// The diff's effect on a tree that holds `f`, a folder, and a link to each.
fn apply(old: &str, diff: &str) -> Result<BTreeMap<String, Option<String>>, String> {
    let link = |target: &str| File::Symlink { target: target.to_owned() };
    let files = [
        ("f", File::plain(old)),
        ("d/g", File::plain("g\n")),
        ("to-d", link("d")),
        ("to-f", link("f")),
    ];
    let folder =
        base(&files.into_iter().map(|(path, file)| (RelPath::known(path), file)).collect());
    let text = |file: File| String::from_utf8(file.bytes().to_vec()).unwrap();
    let changed = changes(diff, folder.path()).map_err(|error| error.message)?;
    Ok(changed.into_iter().map(|(path, file)| (path.to_string(), file.map(text))).collect())
}

#[track_caller]
fn gives(old: &str, diff: &str, path: &str, new: &str) {
    assert_eq!(apply(old, diff), Ok([(path.to_owned(), Some(new.to_owned()))].into()), "{diff}");
}

#[track_caller]
fn refused(diff: &str, why: &str) {
    let message = apply("a\nb\nc\n", diff).expect_err(diff);
    assert!(message.contains(why), "{message}");
}

#[test]
fn text_around_a_diff_and_damage_to_its_edges_change_nothing() {
    for diff in [
        EDIT.trim_end().to_owned(),
        format!("Here:\n```diff\n{EDIT}```\nDone.\n"),
        format!("{EDIT}- changed b\n"),
        format!("{EDIT}\n- changed b\n  and more\n+ added nothing\n"),
        format!(
            "Subject: fix\n---\n f | 2 +-\n\ndiff --git a/f b/f\nindex 1..2 100644\n{EDIT}-- \n2.47.3\n"
        ),
        format!("\u{feff}{EDIT}\n\n"),
        EDIT.replace('\n', "\r\n"),
        EDIT.replace("-1,3 +1,3", "-1,5 +1,5"),
        EDIT.replace("-1,3 +1,3", "-1,5 +1,5") + "- changed b\n",
        EDIT.replace("-1,3 +1,3", "-40,1 +40,1"),
        EDIT.replace("a/f", "f").replace("b/f", "f\t2026-01-01 00:00:00"),
        EDIT.replace("a/f", "before/f").replace("b/f", "after/f"),
    ] {
        gives("a\nb\nc\n", &diff, "f", "a\nB\nc\n");
        gives("a\nb\nc\n\nd\n", &diff, "f", "a\nB\nc\n\nd\n");
    }
}

#[test]
fn no_line_is_lost_to_a_count_that_is_too_small() {
    gives("", "--- /dev/null\n+++ b/n\n@@ -0,0 +1,2 @@\n+1\n+2\n+3\n", "n", "1\n2\n3\n");
    gives("", "--- /dev/null\n+++ b/n\n@@ -0,0 +1,2 @@\n+1\n+2\n+ 3\n", "n", "1\n2\n 3\n");
    gives("a\n b\n", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+A\n- b\n", "f", "A\n");
    gives("a\n\nb\n", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+A\n\n-b\n+B\n", "f", "A\n\nB\n");
}

#[test]
fn a_crlf_file_keeps_its_line_ends() {
    let exact = "--- a/f\n+++ b/f\n@@ -1,3 +1,4 @@\n a\r\n-b\r\n+B\r\n+lf\n c\r\n";
    gives("a\r\nb\r\nc\r\n", exact, "f", "a\r\nB\r\nlf\nc\r\n");
    gives("a\r\nb\r\nc\r\n", EDIT, "f", "a\r\nB\r\nc\r\n");
    gives("a\r\nb\r\nc\r\n", &EDIT.replace('\n', "\r\n"), "f", "a\r\nB\r\nc\r\n");
}

#[test]
fn a_hunk_goes_to_the_match_nearest_its_header() {
    gives("x\ny\nx\ny\nx\n", "--- a/f\n+++ b/f\n@@ -3 +3 @@\n-x\n+X\n", "f", "x\ny\nX\ny\nx\n");
    gives("a\nb\n", "--- a/f\n+++ b/f\n@@ -1,0 +2 @@\n+new\n", "f", "a\nnew\nb\n");
}

#[test]
fn changed_lines_that_look_like_a_header_are_still_lines() {
    gives(
        "-- x\nk\nz\n",
        "--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- x\n+++ y\n@@ -3 +3 @@\n-z\n+Z\n",
        "f",
        "++ y\nk\nZ\n",
    );
}

#[test]
fn renames_quoted_names_and_binary_notes_are_understood() {
    let rename = format!(
        "diff --git a/f b/new name\nsimilarity index 70%\nrename from f\nrename to new name\n{}",
        EDIT.replace("b/f", "b/new name\t")
    );
    let moved = [("f".to_owned(), None), ("new name".to_owned(), Some("a\nB\nc\n".to_owned()))];
    assert_eq!(apply("a\nb\nc\n", &rename), Ok(moved.into()));
    gives(
        "",
        "diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\nnew file mode 100644\n",
        "café",
        "",
    );
    let binary = "diff --git a/p.png b/p.png\nnew file mode 100644\nBinary files /dev/null and b/p.png differ\n";
    gives("a\nb\nc\n", &format!("{binary}diff --git a/f b/f\n{EDIT}"), "f", "a\nB\nc\n");
}

#[test]
fn a_path_that_leaves_the_tree_is_refused_by_name() {
    let create = |path: &str| format!("--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n");
    refused(&create("b/../out"), "`../out` leaves");
    refused(&create("/tmp/out"), "`/tmp/out` leaves");
    refused(&create("b/.git/hooks/x"), "`.git/hooks/x` reaches into");
    refused(&create("b/d/.GIT/x"), "`d/.GIT/x` reaches into");
    refused(&create("b/to-d/x"), "`to-d/x` goes through the symbolic link `to-d`");
    refused(&EDIT.replace("/f", "/to-f"), "symbolic link `to-f`");
    refused("diff --git a/x b/y\nrename from ../x\nrename to y\n", "`../x` leaves");
    let link = format!(
        "diff --git a/l b/l\nnew file mode 120000\n{}\\ No newline at end of file\n",
        create("b/l")
    );
    refused(&(link.clone() + &create("b/l/x")), "symbolic link `l`");
    refused(&(create("b/l/x") + &link), "symbolic link `l`");
}

#[test]
fn a_diff_that_cannot_apply_whole_does_not_apply_at_all() {
    refused(" \n", "empty");
    refused("I could not fix it.", "no unified diff");
    refused(&EDIT.replace("-b", "-z"), "f: hunk 1 (`z`, near line 1) does not match");
    refused(&EDIT.replace("/f", "/gone"), "`gone` does not exist");
    refused(
        "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n-a\n+A\nb\n-c\n+C\n",
        "line 6: `b` is inside a hunk",
    );
    refused("--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+x\n", "`f` already exists");
    refused("--- /dev/null\n+++ b/d\n@@ -0,0 +1 @@\n+x\n", "`d` is a folder");
    refused("--- /dev/null\n+++ b/f/x\n@@ -0,0 +1 @@\n+x\n", "`f` is a file");
    refused("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "lines that the patch does not show");
    refused(&"x".repeat(5 << 20), "size limit of 4 MB");
}

#[test]
fn a_diff_built_to_be_slow_is_refused() {
    let diff = format!("--- a/f\n+++ b/f\n@@ -1 +1 @@\n{}-y\n", " x\n".repeat(20_000));
    assert!(apply(&"x\n".repeat(40_000), &diff).unwrap_err().contains("too long to place"));
}

fn random_tree(rng: &mut fastrand::Rng) -> Files {
    const LINES: [&str; 12] = [
        "a\n",
        "b\n",
        "\n",
        " x\n",
        "-- x\n",
        "++ y\n",
        "@@ -1 +1 @@\n",
        "c\r\n",
        "```\n",
        "\\ z\n",
        "- i\n",
        "é\n",
    ];
    let mut files = Files::new();
    for path in ["f", "d/with space", "d/é", "link"] {
        let mut text: String =
            (0..rng.usize(..25)).map(|_| LINES[rng.usize(..LINES.len())]).collect();
        text += ["", "", "end"][rng.usize(..3)];
        let file = match rng.u8(..8) {
            0 => continue,
            1 => File::Symlink { target: rng.u8(..2).to_string() },
            kind => File::Regular { bytes: text.into(), executable: kind == 2 },
        };
        files.insert(RelPath::known(path), file);
    }
    files
}

#[test]
fn diffs_written_by_git_and_by_joust_turn_one_random_tree_into_the_other() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..150 {
        let old = random_tree(&mut rng);
        let new = random_tree(&mut rng);
        let folder = tempfile::tempdir().unwrap();
        tree::write_all(&folder.path().join("a"), &old).unwrap();
        tree::write_all(&folder.path().join("b"), &new).unwrap();
        let paths = old.keys().chain(new.keys()).filter(|path| old.get(path) != new.get(path));
        let wanted: Changes = paths.map(|path| (path.clone(), new.get(path).cloned())).collect();

        let mut git = Command::new("git");
        git.args(["diff", "--no-index", "--no-prefix", "--no-renames", "a", "b"])
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        let by_git =
            String::from_utf8(git.current_dir(folder.path()).output().unwrap().stdout).unwrap();
        let by_joust: String = wanted
            .iter()
            .map(|(path, file)| section(path, old.get(path), file.as_ref()).unwrap())
            .collect();
        for diff in [by_git, by_joust] {
            assert_eq!(changes(&diff, &folder.path().join("a")).expect(&diff), wanted, "{diff}");
        }
    }
}

#[test]
fn a_damaged_diff_is_refused_or_stays_in_its_tree_and_can_be_written_again() {
    let link = File::Symlink { target: "d".to_owned() };
    let files = [("f", File::plain("a\nb\nc\n")), ("d/g", File::plain("é\r\n")), ("to-d", link)];
    let files: Files = files.into_iter().map(|(path, file)| (RelPath::known(path), file)).collect();
    let folder = base(&files);
    let samples = [
        EDIT,
        "```diff\n--- f\t2026\n+++ f\n@@ @@\n a\n-b\n\n+é\n\\ No newline at end of file\n```\n",
        "diff --git a/d/g \"b/d/\\303\\251 h\"\nsimilarity index 90%\nrename from d/g\nrename to \"d/\\303\\251 h\"\nold mode 100644\nnew mode 100755\n",
        "diff --git a/n b/n\nnew file mode 120000\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+f\n\\ No newline at end of file\n",
        "diff --git a/d/g b/d/g\r\ndeleted file mode 100644\r\n--- a/d/g\r\n+++ /dev/null\r\n@@ -1 +0,0 @@\r\n-é\r\n",
        "--- a/f\n+++ b/f\n@@ -1,0 +2,1 @@\n+x\n@@ -3 +4,2 @@\n-c\n+y\n+z\n--- /dev/null\n+++ b/to-d/x\n@@ -0,0 +1 @@\n+x\n",
    ];
    joust_testkit::fuzz(&samples.map(str::as_bytes), 3000, |damaged| {
        let changed = match changes(&String::from_utf8_lossy(damaged), folder.path()) {
            Ok(changed) => changed,
            Err(error) => return assert_eq!(error.kind, joust_core::ErrorKind::Input, "{error}"),
        };
        let is_file =
            |path: &RelPath| changed.get(path).map_or(files.contains_key(path), Option::is_some);
        assert!(
            changed
                .keys()
                .filter(|path| is_file(path))
                .flat_map(RelPath::folders)
                .all(|up| !is_file(&up))
        );
        let sections =
            changed.iter().map(|(path, new)| section(path, files.get(path), new.as_ref()));
        let Some(again) = Option::<String>::from_iter(sections) else { return };
        let real = |changes: Changes| {
            Vec::from_iter(
                changes.into_iter().filter(|(path, new)| files.get(path) != new.as_ref()),
            )
        };
        assert_eq!(
            real(changes(&again, folder.path()).unwrap_or_default()),
            real(changed),
            "{again}"
        );
    });
}

#[test]
fn a_name_that_ends_in_a_space_survives_being_written() {
    let folder = base(&Files::new());
    for (name, text) in [("d/é ", "x\n"), ("\"q\" ", "")] {
        let path = RelPath::known(name);
        let file = File::plain(text);
        let diff = section(&path, None, Some(&file)).unwrap();
        let changed = changes(&diff, folder.path()).unwrap();
        assert_eq!(Vec::from_iter(changed), [(path, Some(file))], "{diff}");
    }
}
