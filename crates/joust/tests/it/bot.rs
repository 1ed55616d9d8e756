//! The bot. Its forges and the tests on them are Python, in `tests/bot`.

use std::process::Command;

use crate::support::{CommandOutput, World, tool};

fn python(tests: &str) {
    let _world = sandboxed!();
    let here = env!("CARGO_MANIFEST_DIR");
    let mut python = Command::new("python3");
    python.env("PYTHONPATH", format!("{here}/tests/bot:{here}/../joust-testkit/python"));
    python.env("JOUST", env!("CARGO_BIN_EXE_joust")).args(["-B", "-m", "unittest", tests]);
    CommandOutput::of(&mut python).exits(0);
}

fn on_gitea(test: &str) {
    if tool("JOUST_TEST_GITEA").is_some() {
        python(&format!("season.OnGitea.{test}"));
    }
}

#[test]
fn intake() {
    python("intake");
}

#[test]
fn promotion() {
    python("promotion");
}

#[test]
fn survival() {
    python("survival");
}

#[test]
fn hosting() {
    python("hosting");
}

#[test]
#[ignore = "needs Gitea"]
fn a_season_ends_the_same_though_the_bot_is_killed_at_its_writes() {
    on_gitea("test_killed_at_its_writes");
}

#[test]
#[ignore = "needs Gitea"]
fn a_season_ends_the_same_with_unruly_webhooks_and_a_second_bot() {
    on_gitea("test_resident");
}

#[test]
fn init_writes_the_guides_and_a_unit_and_keeps_what_is_there() {
    let world = World::new();
    world.write("arena/readme.md", "Mine.");
    let world = world.init("--repo acme/arena --gitea http://127.0.0.1:1 --hosting systemd");
    assert!(!world.root.join("arena/README.md").exists());
    let guide = world.read("arena/CONTRIBUTING.md");
    assert!(guide.contains("| `joust:pending` |") && guide.contains("1800 s, 250 model calls"));
    assert!(!guide.contains("{{"), "{guide}");
    assert!(world.root.join("arena/.gitea/pull_request_template.md").exists());
    let start = format!("-C \"{}/arena\" bot\n", world.root.display());
    assert!(world.read("arena/.joust/joust-bot.service").contains(&start));
    world.joust("bot --once").exits(2).says("JOUST_FORGE_TOKEN");
    world.joust("init . --repo acme/other").exits(2).says("already");
    for (change, said) in [
        ("lanes.main.cron='61 * * * *'", "minute, hour"),
        ("bot.pol_seconds=1", "poll_seconds"),
        ("lanes.main.bot.refresh=['round']", "only `pool`"),
    ] {
        world.joust(&format!("entries --config \"{change}\"")).exits(2).says(said);
    }
}

#[test]
#[ignore = "needs actionlint"]
fn the_workflows_pass_actionlint() {
    let Some(actionlint) = tool("JOUST_TEST_ACTIONLINT") else { return };
    let world = World::new().init("--repo acme/arena --key-env MODEL_KEY");
    world.json("init . --hosting actions");
    let workflow = "arena/.github/workflows/joust.yml";
    assert!(world.read(workflow).contains("MODEL_KEY: ${{ secrets.MODEL_KEY }}"));
    let own = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.github/workflows"));
    let own = own.unwrap().map(|file| file.unwrap().path());
    CommandOutput::of(Command::new(actionlint).arg(world.root.join(workflow)).args(own)).exits(0);
}

#[test]
#[ignore = "takes a minute"]
fn the_first_runs_of_the_hosted_fault_campaign_end_as_the_undisturbed_one() {
    let _world = sandboxed!();
    let mut campaign = Command::new("python3");
    campaign.args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/faults_hosted.py")]);
    CommandOutput::of(campaign.args([env!("CARGO_BIN_EXE_joust"), "--runs", "10"]))
        .exits(0)
        .says("10 of 10");
}
