use joust_testkit::Reply;
use serde_json::json;

use super::{OVERRIDE, Project, ids, reason, stored};
use crate::support::{World, has, wait_until};

const TOLD: &str = "Double numbers properly\n\nDoubling 2 gave 2, where anyone would expect 4.";

fn id(commit: &str) -> String {
    format!("acme_calc_{}", &commit[..10])
}

#[test]
fn a_history_gives_verified_problems_and_a_reason_for_every_other_change() {
    let world = sandboxed!();
    world.configure(OVERRIDE);
    let project = Project::new(&world);
    let leaky = format!("{TOLD} So return sum([n, n], start=0 * n) in it. See a.py.\n\nFixes #4");
    let plain = project.fix("a").test("a").commit(&leaky);
    let untested = project.fix("b").commit(TOLD);
    let only_tests = project.test("b").write("CHANGES.md", "More tests.").commit(TOLD);
    let terse = project.fix("c").test("c").commit("Fix");
    let needless = project.write("b.py", "def double(n):\n    return n * 2\n");
    let more = world.read("calc/tests/test_b.py") + "\n\n\n\n";
    let needless = needless.write("tests/test_b.py", &more).commit(TOLD);
    project.git("switch --create topic");
    project.test("d").commit("Show that doubling is wrong in one more place");
    project.fix("d").commit("Make doubling right there too");
    project.git("switch main");
    project.git("merge --no-ff topic --message='Merge pull request #9 from ada/topic'");
    let merged = project.git("rev-parse HEAD");
    let first = project.fix("e").test("e").commit(TOLD);
    project.git("revert --no-edit HEAD");
    let again = project.fix("e").test("e").commit(TOLD);

    let dry = world.json("pool build ../calc --dry-run");
    assert!(ids(&dry["added"]).contains(&&*id(&needless)));
    world.joust("pool verify").exits(2).says("has no problems");

    let built = world.json("pool build ../calc --hold-out 30% --output ../written");
    let mut expected = [&plain, &merged, &again].map(|commit| id(commit));
    expected.sort();
    assert_eq!(ids(&built["added"]), expected);
    for (commit, why) in [
        (&untested, "it changes no test"),
        (&only_tests, "only tests, documentation or the changelog"),
        (&terse, "under 25 characters"),
        (&needless, "needs no fix"),
        (&first, &format!("the same fix as `{}`", id(&again))),
    ] {
        has(reason(&built, &id(commit)), why);
    }
    let told = stored(&world, &id(&plain))["issue_body"].to_string();
    assert!(told.contains("anyone would expect 4."), "{told}");
    assert!(["sum(", "a.py", "#4"].iter().all(|secret| !told.contains(secret)), "{told}");
    assert_eq!(stored(&world, &id(&merged))["pr_number"], 9);
    assert_eq!(world.json("eval --oracle --problems 'acme*'")["mean_score"], 1.0);

    let split = world.json("pool hold-out --share 0");
    assert_eq!(split["held_out"].as_array().unwrap().len(), 1);
    let written = world.json("pool import ../written");
    assert_eq!((&written["added"], &written["skipped"]), (&json!(0), &json!([])));
    assert_eq!(std::fs::read_dir(world.root.join("written")).unwrap().count(), 2);
    assert!(!world.root.join("written").join(split["held_out"][0].as_str().unwrap()).exists());
}

#[test]
fn a_second_build_takes_only_what_is_new_and_never_hides_a_practice_problem() {
    let world = sandboxed!();
    world.configure(OVERRIDE);
    let project = Project::new(&world);
    let older = project.fix("a").test("a").commit(TOLD);
    let newer = project.fix("b").test("b").commit(TOLD);
    project.fix("c").commit(TOLD);
    let built = world.json("pool build ../calc --limit-per-repo 1 --hold-out 0");
    assert_eq!(
        (ids(&built["added"]), &built["limited"]),
        (vec![&*id(&newer)], &json!(["acme/calc"]))
    );

    let built = world.json("pool build --git ../calc --hold-out 1");
    assert_eq!(ids(&built["added"]), [id(&older)]);
    assert_eq!((&built["known"], &built["dropped"]), (&json!(2), &json!([])));
    assert_eq!(world.json("pool hold-out --share 0")["practice"], json!([id(&newer)]));

    world.joust("pool build ../calc").exits(0).says("Added 0 problems").says("3 known already");
    assert_eq!(ids(&world.json("pool build ../calc --again")["dropped"]).len(), 1);
    world.joust("pool build ../calc --since 2999-01-01").exits(0).says("Nothing was merged");
}

#[test]
fn what_a_setting_can_mend_is_tried_again() {
    let world = sandboxed!();
    world.configure(&format!("{OVERRIDE}\npython = 'no-such-python'"));
    let commit = Project::new(&world).fix("a").test("a").commit(TOLD);
    has(reason(&world.json("pool build ../calc"), &id(&commit)), "no-such-python");
    world.configure(OVERRIDE);
    assert_eq!(ids(&world.json("pool build ../calc")["added"]), [id(&commit)]);
}

#[test]
fn a_merged_line_of_releases_is_read_change_by_change() {
    let world = World::new();
    world.configure(OVERRIDE);
    let project = Project::new(&world);
    project.git("switch --create stable");
    let commits = ["a", "b"].map(|name| id(&project.fix(name).test(name).commit(TOLD)));
    project.git("switch main");
    project.git("merge --no-ff stable --message=\"Merge branch 'stable'\"");
    let dry = world.json("pool build ../calc --dry-run");
    assert!(
        ids(&dry["added"]).len() == 2
            && commits.iter().all(|id| ids(&dry["added"]).contains(&&**id))
    );
}

#[test]
fn a_source_that_cannot_be_read_is_an_error_with_its_fix() {
    let world = World::new();
    Project::new(&world);
    for (line, said) in [
        ("", "there is nothing to build from"),
        ("../absent", "no such folder"),
        (".", "give the folder of a git repository"),
        ("../calc --branch absent", "has no commit `absent`"),
        ("../calc --since 01/06/2024", "write it as 2024-06-01"),
        ("../calc --pr-numbers 3", "--pr-numbers needs one repository on a forge"),
        ("calc", "not a repository's `owner/name`"),
    ] {
        world.joust(&format!("pool build {line} --dry-run")).exits(2).says(said);
    }
}

#[test]
fn a_model_writes_the_issue_without_seeing_the_fix_and_cannot_leak_it() {
    let mut world = sandboxed!();
    world.configure(OVERRIDE);
    let issue = "# Doubling gives the number back\nCalling `double(2)` gives 2, and it should give 4. \
        Just write return sum([n, n], start=0 * n) there. It is in a.py.";
    world.script(move |call| {
        Reply::text(if call.prompt().contains("import a") { issue } else { "No." })
    });
    let project = Project::new(&world);
    let [written, curt] = ["a", "b"].map(|name| id(&project.fix(name).test(name).commit("Fix")));
    let built = world.json("pool build ../calc --writer");
    assert_eq!(built["added"][0]["title"], "Doubling gives the number back");
    has(reason(&built, &curt), "too little of the model's issue is left");
    has(&stored(&world, &written)["issue_body"], "should give 4.");
    assert!(
        ["sum(", "a.py"]
            .iter()
            .all(|it| !stored(&world, &written)["issue_body"].to_string().contains(it))
    );
    let prompts = world.prompts();
    assert!(
        prompts.len() == 2
            && prompts.iter().all(|it| it.contains("Double.test_two") && !it.contains("sum("))
    );
}

#[test]
fn a_build_that_is_killed_keeps_each_problem_that_it_had_verified() {
    let world = sandboxed!();
    world.configure(OVERRIDE);
    let project = Project::new(&world);
    project
        .fix("a")
        .test("a")
        .write("tests/test_slow.py", "import time\ntime.sleep(100)\n")
        .commit(TOLD);
    project.git("rm tests/test_slow.py");
    project.commit("Tidy");
    let quick = project.fix("b").test("b").commit(TOLD);
    let mut build = world.command("pool build ../calc --jobs 2").spawn().unwrap();
    let is_kept =
        || world.joust(&format!("pool show {} --json", id(&quick))).stdout.contains("\"held_out\"");
    wait_until("the quick one is stored", is_kept);
    assert!(build.try_wait().unwrap().is_none());
    build.kill().and_then(|()| build.wait()).unwrap();
    assert_eq!(world.json(&format!("pool show {}", id(&quick)))["held_out"], true);
}
