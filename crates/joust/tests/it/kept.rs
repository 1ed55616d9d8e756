//! joust removes or replaces only what it wrote, and publishes nothing secret unasked.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::{Bug, CommandOutput, FIXER, World, git};

fn practice(world: &World) -> usize {
    fs::read_dir(world.root.join("arena/lanes/main/practice")).map_or(0, Iterator::count)
}

#[test]
fn a_good_backup_is_never_replaced_by_a_worse_one() {
    let world = sandboxed!().with_sum();
    let backup = || fs::read(world.root.join("good.tgz")).unwrap();
    let private = world.root.join("arena/.joust");
    world.json("backup ../good.tgz");
    let good = backup();
    fs::rename(&private, world.root.join("aside")).unwrap();
    world.joust("backup ../good.tgz").exits(2).says("holds more");
    assert_eq!(backup(), good);
    fs::remove_dir_all(&private).unwrap();
    fs::rename(world.root.join("aside"), &private).unwrap();

    world.json("king bootstrap");
    world.json("backup ../good.tgz");
    let good = backup();
    world.write("thesis.txt", "Mine.");
    world.joust("backup ../thesis.txt").exits(2).says("not a whole backup");
    world
        .ledger()
        .execute("UPDATE blobs SET bytes = x'00' WHERE digest = (SELECT digest FROM problems)", ())
        .unwrap();
    world.joust("backup ../good.tgz").exits(3).says("damaged");
    fs::write(private.join("ledger.sqlite"), "").unwrap();
    world.joust("backup ../good.tgz").exits(2).says("restore the ledger");
    assert_eq!((backup(), world.read("thesis.txt")), (good, "Mine.".to_owned()));
}

#[test]
fn the_kings_files_never_replace_a_folder_of_the_operators() {
    let world = sandboxed!().with_king(8);
    world.write("arena/docs/guide.md", "Mine.");
    world.configure("champion = 'docs'");
    world.enter("ada", FIXER);
    world.joust("king bootstrap fixer --replace").exits(2).says("guide.md");
    world.joust("round").exits(2).says("guide.md");
    assert_eq!((world.read("arena/docs/guide.md"), world.prompts().len()), ("Mine.".to_owned(), 0));
    assert_eq!(world.json("king show")["author"], "old");
}

#[test]
fn files_that_were_there_first_are_kept() {
    let world = sandboxed!();
    let own = ["LEADERBOARD.md", "LEADERBOARD.draft", "lanes/main/practice/notes.json"];
    own.iter().for_each(|path| drop(world.write(&format!("arena/{path}"), "Mine.")));
    let world = world.init("--starter");
    world.json("pool hold-out");
    world.joust("king bootstrap").exits(0).says("LEADERBOARD.md is not joust's");
    world.json("backup ../all.tgz");
    world.json("restore ../all.tgz ../again");
    for path in own {
        assert_eq!(
            ["arena", "again"].map(|root| world.read(&format!("{root}/{path}"))),
            ["Mine."; 2]
        );
    }
}

#[test]
fn an_export_keeps_other_files_and_one_that_fails_keeps_the_earlier_site() {
    let world = sandboxed!().with_king(2);
    world.json("board export ../site");
    world.write("site/README.md", "Mine.");
    world.write("site/problems/index.md", "Mine too.");
    world.json("pool hold-out --problems sum-0");
    world.json("board export ../site");
    assert!(!world.root.join("site/problems/sum-0").exists());
    assert_eq!(
        world.read("site/README.md") + &world.read("site/problems/index.md"),
        "Mine.Mine too."
    );

    let pages = || {
        ["index.html", "problems/sum-1/index.html"].map(|page| world.read(&format!("site/{page}")))
    };
    let before = pages();
    world
        .ledger()
        .execute_batch(
            "UPDATE blobs SET bytes = x'00' WHERE digest IN (SELECT digest FROM problems)",
        )
        .unwrap();
    world.joust("board export ../site").exits(3);
    assert_eq!(pages(), before);
}

#[test]
fn gc_leaves_other_programs_files_in_a_shared_cache() {
    let world = sandboxed!().with_sum();
    world.json("pool verify");
    let [short, long] = [32, 64].map(|digits| "a".repeat(digits));
    let theirs = [
        format!("pip/{short}"),
        format!("npm/{short}.json"),
        format!("blobs/{long}"),
        format!("weights/{long}"),
    ];
    let theirs = theirs.map(|path| world.write(&format!("cache/{path}"), "theirs"));
    for path in &theirs {
        let long_ago = SystemTime::now() - Duration::from_secs(99 * 86_400);
        fs::File::open(path).unwrap().set_modified(long_ago).unwrap();
    }
    assert!(world.json("gc --days 0")["cache"]["count"].as_u64() > Some(0));
    assert!(theirs.iter().all(|path| path.exists()));
}

#[test]
fn output_that_cannot_be_written_is_a_failure_and_replaces_nothing() {
    let world = sandboxed!().with_sum();
    world.named("fixer", FIXER);
    world.json("eval fixer --all");
    for line in ["export csv --agent fixer", "problems --json", "completions bash"] {
        let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
        CommandOutput::of(world.command(line).stdout(full)).exits(3).says("standard output");
    }
    world.joust("export csv --agent fixer --output /dev/full").exits(3);

    world.write("arena/trials.csv", "Earlier.");
    world.write("arena/.trials.csv.joust-draft/in-the-way", "");
    world.joust("export csv --agent fixer --output trials.csv").exits(3);
    assert_eq!(world.read("arena/trials.csv"), "Earlier.");
}

#[test]
fn no_problem_is_published_until_the_operator_has_chosen() {
    let world = sandboxed!();
    fs::remove_file(world.root.join("arena/joust.toml")).unwrap();
    let steps = world.joust("init . --starter").exits(0).stdout;
    assert!(steps.find("pool hold-out").unwrap() < steps.find("king bootstrap").unwrap());
    world.joust("king bootstrap").exits(0).says("will not be published until you choose");
    assert_eq!(practice(&world), 0);
    let chosen = world.json("pool hold-out")["practice"].as_array().unwrap().len();
    assert!(chosen > 0 && practice(&world) == chosen);

    world.import([Bug::new("later")]);
    assert_eq!(practice(&world), chosen);
    world.json("pool hold-out --share 0");
    assert_eq!(practice(&world), chosen + 1);
    Bug::new("last").write(&world);
    world.json("pool import ../pool --config lanes.main.publish_practice=true");
    assert_eq!(practice(&world), chosen + 2);
}

#[test]
fn git_cannot_sweep_up_the_source_of_held_out_problems() {
    let world = World::new();
    let arena = world.root.join("arena");
    git(&arena, "init");
    for (id, folder) in [("tracked", "old"), ("secret", "my [secret] pool")] {
        Bug::new(id).write(&world);
        fs::rename(world.root.join("pool"), arena.join(folder)).unwrap();
    }
    git(&arena, "add old");
    world.joust("pool import old --held-out").exits(2).says("git repository");
    assert_eq!(world.json("pool import 'my [secret] pool' --held-out")["added"], json!(1));
    world.json("pool new mine");
    git(&arena, "add .");
    let added = git(&arena, "ls-files");
    assert!(
        added.contains("joust.toml") && !added.contains("secret") && !added.contains("mine"),
        "{added}"
    );
}
