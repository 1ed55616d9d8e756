//! Rules and ratings on results that people bring.

use serde_json::{Value, json};

use crate::support::{World, each};

fn decide(world: &World, flags: &str, lines: &[Value]) -> Value {
    world.write(
        "arena/duels.jsonl",
        lines.iter().map(|line| format!("{line}\r\n\r\n")).collect::<String>(),
    );
    let ran = world.joust(&format!("simulate {flags} --duels duels.jsonl")).exits(0);
    let outcome = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        json!([line["crowned"], line["problems"]])
    };
    ran.stdout.lines().map(outcome).collect()
}

fn line(king: f64, challenger: f64, problems: usize) -> Value {
    json!({"king": vec![king; problems], "challenger": vec![challenger; problems]})
}

#[test]
fn each_rule_decides_given_duels_with_no_arena() {
    let world = World::new();
    std::fs::remove_file(world.root.join("arena/joust.toml")).unwrap();
    let lines = [
        line(0.0, 1.0, 50),
        line(1.0, 0.0, 50),
        line(0.5, 0.51, 50),
        line(0.0, 1.0, 1),
        line(0.0, 1.0, 0),
    ];
    let under = |flags| decide(&world, flags, &lines);
    assert_eq!(
        under("--rule sequential"),
        json!([[true, 8], [false, 6], [false, 41], [false, 1], [false, 0]])
    );
    assert_eq!(
        under("--rule margin"),
        json!([[true, 30], [false, 30], [false, 30], [true, 1], [false, 0]])
    );
    assert_eq!(
        under("--rule ranked"),
        json!([[true, 7], [false, 7], [true, 7], [true, 1], [false, 0]])
    );
    assert_eq!(
        under("--rule duel"),
        json!([[true, 7], [false, 7], [true, 7], [false, 1], [false, 0]])
    );
    assert_eq!(under("--entries 3")[0], json!([true, 10]));
    let turning = |first: u8| [vec![first; 8], vec![1 - first; 20]].concat();
    let lucky = json!({"king": turning(0), "challenger": turning(1)});
    world.write("arena/duels.jsonl", format!("{}\n{lucky}\n{}", lines[0], lines[1]));
    let said = world.joust("simulate --duels duels.jsonl").exits(0).stdout;
    let said: Value =
        said.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(each(&said, "confirmed"), json!([true, false, false]));
    assert_eq!(each(&said, "confirming_problems"), json!([8, 8, 0]));
    assert_eq!(under("--rule duel --config lanes.main.duel.net_wins=1")[3], json!([true, 1]));
    assert_eq!(decide(&world, "--max-score 30", &[line(0.0, 30.0, 9)]), json!([[true, 8]]));

    let bad = [
        (r#"{"king": [0], "challenger": [2]}"#, "2 is not a score"),
        (r#"{"king": [0], "challenger": [null]}"#, "null"),
        (r#"{"king": [0, 1], "challenger": [1]}"#, "differ in length"),
    ];
    for (text, why) in bad {
        world.write("arena/duels.jsonl", format!("{}\n{text}", lines[0]));
        let ran = world
            .joust("simulate --duels duels.jsonl")
            .exits(2)
            .says("duels.jsonl: line 2")
            .says(why);
        assert_eq!(ran.stdout, "");
    }
}

/// `b` is the equal of `a`, and `c` is 10 points ahead of both.
fn table() -> String {
    let row = |n: usize| {
        let [a, b, c] = [n < 50, (10..60).contains(&n), (5..65).contains(&n)].map(u8::from);
        format!("p{n},{a},{b},{c}.0\n")
    };
    format!("problem,a,b,\"c, tuned\"\n{}", (0..100).map(row).collect::<String>())
}

#[test]
fn an_outcomes_table_gives_the_same_figures_however_it_was_saved() {
    let world = World::new();
    let simulate = |flags: &str, table: &str| {
        world.write("arena/table.csv", table);
        world.joust(&format!("simulate --outcomes table.csv --runs 500 --json {flags}"))
    };
    let clean = simulate("--gain 0,10 --trial-cost 2", &table()).exits(0).json();
    let [equal, better] = [0, 1].map(|row| &clean["scenarios"][row]);
    assert!(
        equal["crowned"].as_f64() <= Some(0.06) && better["crowned"].as_f64() > Some(0.8),
        "{clean}"
    );
    assert_eq!(each(&clean["scenarios"], "real_pairs"), json!([true, true]));
    assert_eq!(equal["cost_usd"], equal["trials"].as_f64().unwrap() * 2.0);
    assert!(simulate("--rule ranked", &table()).json()["false_crown_rate"].as_f64() > Some(0.25));

    let saved = [
        format!("\u{feff}Results, by problem,,\r\n,,,\r\n{}\r\n", table().replace('\n', "\r\n")),
        table().replace(',', ";").replace('.', ","),
        table().replace(',', "\t").replace('\n', "\r"),
        table().replace("\np", "\n"),
        table().replace('\n', ",a note\n"),
        table()
            .lines()
            .map(|row| row.split_once(',').unwrap())
            .map(|(id, rest)| format!("{rest},{id}\n"))
            .collect(),
        table().replace(",1,", ", TRUE ,").replace("1.0", "100%"),
    ];
    for table in saved {
        assert_eq!(
            simulate("--gain 0,10 --trial-cost 2", &table).exits(0).json(),
            clean,
            "{table}"
        );
    }
    simulate("", &table().replace("p7,1", "p7,")).exits(2).says("line 9, under `a`");
    simulate("", table().split_once('\n').unwrap().1).exits(2).says("no header");
    world.joust("simulate").exits(2).says("has had no duel");
}

#[test]
fn luck_is_seldom_paid_under_many_names_and_the_better_of_two_winners_is_crowned() {
    let world = World::new();
    let row = |n: usize| {
        let scores = [n < 50, (10..60).contains(&n), (5..65).contains(&n), (4..74).contains(&n)];
        format!("p{n},{}\n", scores.map(|score| u8::from(score).to_string()).join(","))
    };
    world.write(
        "arena/table.csv",
        format!("problem,a,b,c,d\n{}", String::from_iter((0..100).map(row))),
    );
    let many =
        &world.json("simulate --outcomes table.csv --gain 0 --names 50 --runs 300")["scenarios"][0];
    assert!(
        many["crowned"].as_f64() > Some(0.7) && many["confirmed"].as_f64() < Some(0.15),
        "{many}"
    );
    let rivals =
        &world.json("simulate --outcomes table.csv --gain 10,20 --together --runs 500")["rivals"];
    assert!(rivals[1]["crowned"].as_f64() > Some(0.95), "{rivals}");
    world.joust("simulate --outcomes table.csv --gain 10,60 --together").exits(2).says("--gain");
}

#[test]
fn a_lanes_own_history_can_be_simulated() {
    let world = sandboxed!().with_king(8);
    world.json("enter fixer --author ada");
    world.round();
    let simulated = world.json("simulate --rule duel --pool 7 --gain 0");
    let rate = simulated["false_crown_rate"].as_f64().unwrap();
    assert!((rate - 29.0 / 128.0).abs() < 0.02, "these agents differ on every problem: {rate}");
}

#[test]
fn ratings_match_imagents_and_a_clean_sweep_keeps_a_wide_interval() {
    let world = World::new();
    let rate = |log: &[(&str, &str, &str)]| {
        let line = |(king, challenger, winners): &(&str, &str, &str)| {
            let winner = |letter| ["king", "challenger", "tie"]["KCT".find(letter).unwrap()];
            let problems: Value = winners
                .char_indices()
                .map(|(n, letter)| (format!("p{n}"), winner(letter)))
                .collect();
            format!(
                "{}\n",
                json!({"king_id": king, "challenger_id": challenger, "problems": problems})
            )
        };
        world.write("arena/matches.jsonl", log.iter().map(line).collect::<String>());
        world.json("leaderboard --matches matches.jsonl")["ratings"].clone()
    };
    let log = [("a", "b", "KKKKCCT"), ("a", "c", "CCCCCKT"), ("c", "b", "KKKTTCK")];
    assert_eq!(each(&rate(&log[..1]), "rating"), json!([1044.28, 955.72]));
    assert_eq!(each(&rate(&log), "rating"), json!([1114.03, 967.34, 918.63]));
    let sweep = rate(&[("a", "b", "CCCCCCC")]);
    assert_eq!(each(&sweep, "rating"), json!([1214.10, 785.90]));
    assert!(sweep[0]["ci_high"].as_f64().unwrap() - sweep[0]["ci_low"].as_f64().unwrap() > 400.0);
    assert_eq!(rate(&[("a", "b", "C")])[1]["indistinguishable_from_previous"], true);
}
