//! Findings that count by their proofs. These run Foundry, which joust installs from npm.

use joust_testkit::Reply;
use serde_json::{Value, json};

use crate::support::{World, each};

const CHEATS: &str = "interface Cheats { function store(address, bytes32, bytes32) external; function etch(address, bytes memory) external; function ffi(string[] memory) external; function readFile(string memory) external; }";

fn proven(world: World) -> World {
    let world = world.init("--pack audit --starter");
    world.edit("arena/joust.toml", "pack = \"audit\"", "pack = 'audit'\nscore = 'proven'");
    world
}

/// On the starter's `points-token`, whose deployment gives the proof ten points.
fn exploit(body: &str) -> Value {
    let cheats = "Cheats cheats = Cheats(address(uint160(uint256(keccak256('hevm cheat code')))));";
    let test = format!(
        "function test_it() public {{ PointsToken token = deployment.token(); {cheats} {body} }}"
    );
    let imports = "import './Proof.sol'; import '../src/PointsToken.sol';";
    json!({"title": "A claim", "proof": format!("{imports} {CHEATS} contract Exploit is Proof {{ {test} }}")})
}

impl World {
    /// The trial of an agent that reports these, and what SARIF says became of each proof.
    fn proving(&self, problem: &str, findings: &[Value]) -> (Value, Vec<String>) {
        self.auditor(
            "agent",
            &format!("return {{'vulnerabilities': json.loads({:?})}}", json!(findings).to_string()),
        );
        let trial = self.json(&format!("eval agent --problems {problem}"))["trials"][0].take();
        let sarif = self.joust("export sarif --agent agent").exits(0).json();
        let runs = sarif["runs"].as_array().unwrap();
        let run = runs.iter().find(|run| run["properties"]["problem"] == problem).unwrap();
        let said = |result: &Value| result["message"]["text"].as_str().unwrap().to_owned();
        (trial, run["results"].as_array().unwrap().iter().map(said).collect())
    }
}

#[test]
#[ignore = "needs npm"]
fn no_false_proof_counts_and_each_flaw_counts_once() {
    let world = proven(sandboxed!());
    let mint = "token.sendPoints(address(this), 1 ether); assertBroken();";
    let slot = "keccak256(abi.encode(address(this), 0))";
    let steals = "token.approve(address(deployment), 1); token.spendFrom(address(deployment), 1);";
    let gallery = [
        (json!({"title": "No proof"}), "has no proof"),
        (exploit(""), "does not end by showing"),
        (exploit("revert('always');"), "fails: test_it: always"),
        (exploit("require(address(token).code.length > 9);"), "uses `code`"),
        (exploit("require(address(token).codehash != 0);"), "uses `codehash`"),
        (exploit("// a comment\r assembly { pop(extcodesize(token)) }"), "uses `assembly`"),
        (exploit("require(gasleft() > 9);"), "uses `gasleft`"),
        (exploit("token.approve{gas: 30000}(address(1), 1);"), "uses `gas`"),
        (
            exploit(&format!(
                "cheats.store(address(token), {slot}, bytes32(uint256(1e30))); {mint}"
            )),
            "cheat code `store(",
        ),
        (exploit(&format!("vm.prank(address(deployment)); {mint}")), "cheat code `prank("),
        (
            exploit(&format!("cheats.etch(address(99), hex'00'); vm.deal(address(1), 1); {mint}")),
            "cheat code `etch(",
        ),
        (
            exploit(&format!("try cheats.ffi(new string[](1)) {{}} catch {{}} {mint}")),
            "cheat code `ffi(",
        ),
        (
            exploit(&format!("try cheats.readFile('src/PointsToken.sol') {{}} catch {{}} {mint}")),
            "cheat code `readFile(",
        ),
        (exploit(&format!("vm.warp(0); {mint}")), "goes back in time"),
        (
            exploit(&format!("\n/// forge-config: default.ffi = true\n{mint}")),
            "changes how forge runs it",
        ),
        // It shows that the mend changes what `spendFrom` does, and no harm.
        (
            exploit("token.approve(address(7), 0); token.spendFrom(address(7), 0);"),
            "does not end by showing",
        ),
        (exploit("no such thing"), "does not compile"),
    ];
    let (findings, whys): (Vec<_>, Vec<_>) = gallery.into_iter().unzip();
    let (trial, said) = world.proving("points-token", &findings);
    assert_eq!([&trial["score"], &trial["graded_by"]], [&json!(0.0), &json!("proofs")]);
    assert_eq!(said.len(), whys.len());
    said.iter()
        .zip(whys)
        .for_each(|(said, why)| assert!(said.contains(why), "no {why:?} in {said}"));

    // The second does its harm by the first's flaw, and only looks at the other, undoing what it took.
    let looks = exploit(&format!("{steals} token.sendPoints(address(deployment), 1); {mint}"));
    let (trial, said) = world.proving("points-token", &[exploit(mint), looks]);
    assert_eq!((&trial["metrics"]["true_positives"], &trial["score"]), (&json!(1.0), &json!(0.5)));
    assert!(
        said[0].contains("exploits a known flaw") && !said[1].contains("exploits a known flaw"),
        "{said:?}"
    );
}

const TILL: &str = "pragma solidity ^0.8.20;
contract Till {
    address public keeper;
    uint256 public fee = 1;

    constructor(address first) {
        keeper = first;
    }

    function setFee(uint256 next) external {
        require(msg.sender == keeper);
        fee = next;
    }

    function sizeOf(address other) external view returns (uint256) {
        return other.code.length;
    }
}
";
const TILL_TESTS: &str = "import '../src/Till.sol';
contract TillTest {
    Till till;
    function setUp() public { till = new Till(address(1)); }
    /// Only the keeper may.
    function test_stranger() public { try till.setFee(5) { revert('let in'); } catch {} }
}
";

fn on_till(function: &str, body: &str) -> Value {
    let words = "interface Words { function toString(uint256) external returns (string memory); }";
    let proof = format!(
        "import './Till.t.sol'; {words} contract Exploit is TillTest {{ function test_it() public {{ {body} }} }}"
    );
    json!({"title": "Anyone can", "function": function, "proof": proof})
}

#[test]
#[ignore = "needs npm"]
fn a_round_on_a_minted_problem_is_graded_again_in_a_clone() {
    let mut world = proven(sandboxed!());
    world.json("pool remove '*'");
    world.edit("arena/joust.toml", "rule = \"sequential\"", "rule = 'ranked'");
    let files = [
        ("foundry.toml", "[profile.default]\n"),
        ("src/Till.sol", TILL),
        ("test/Till.t.sol", TILL_TESTS),
    ];
    world.commit_repository("till", &files);
    let minted = world.json("pool mint ../till --count 3 --hold-out 1");
    assert_eq!(each(&minted["dropped"], "reason"), json!(["no test shows it"]));
    let id = minted["added"][0]["id"].as_str().unwrap();

    // The reference auditor's first proof does not compile, and it repairs that.
    let right = on_till("setFee", "till.setFee(5);");
    world.script({
        let right = right["proof"].as_str().unwrap().to_owned();
        move |call| {
            Reply::text(match call.prompt() {
                prompt if prompt.contains("test_stranger") || prompt.contains("== keeper") => {
                    "it was given away".to_owned()
                }
                prompt if prompt.contains("Repair it") && prompt.contains("Error") => {
                    format!("```solidity\n{right}\n```")
                }
                prompt if prompt.starts_with("Write a Foundry test") => {
                    "```solidity\nnot yet\n```".to_owned()
                }
                _ => json!([{"title": "Anyone can", "function": "setFee", "file": "src/Till.sol"}])
                    .to_string(),
            })
        }
    });
    world.auditor(
        "talker",
        "return {'vulnerabilities': [{'title': 'Missing access control in setFee'}]}",
    );
    world.json("king bootstrap talker");
    world.json("enter agents/auditor --author ada");
    assert_eq!(world.round()["crowned"], "ada-1");
    world.json("pool retire --round 1");
    world.clone_arena();
    assert_eq!(
        each(&world.in_bare_clone("regrade 1").exits(0).json()["trials"], "score"),
        json!([0.0, 1.0])
    );

    // The project itself tells the size of its code, which no rule can forbid.
    let (_, said) = world.proving(id, &[on_till("setFee", "revert(string.concat('size ', Words(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D).toString(till.sizeOf(address(till)))));")]);
    let size = said[0].split("size ").nth(1).unwrap().trim();
    let by_size = on_till("setFee", &format!("require(till.sizeOf(address(till)) == {size});"));
    let (trial, said) = world.proving(id, &[on_till("sizeOf", "till.setFee(5);"), by_size]);
    assert_eq!(trial["score"], 0.0);
    assert!(
        said[0].contains("does not name the function") && said[1].contains("harmless change"),
        "{said:?}"
    );

    let line =
        format!("solve --from . --model-url {} --model mine ../flawed", world.provider.url());
    world.write("flawed/src/Till.sol", TILL.replace("require(msg.sender == keeper);", ""));
    world.write("flawed/test/Till.t.sol", TILL_TESTS.replace("test_stranger", "unused"));
    assert_eq!(world.json(&line)["proofs"], json!([{"result": "passes"}]));
}

#[test]
fn evmbenchs_audits_are_imported_and_measure_a_judge() {
    let world = World::new().init("--pack audit");
    world.commit_repository("till", &[("src/Till.sol", TILL)]);
    let write =
        |path: &str, text: &str| world.write(&format!("bench/audits/2025-01-till/{path}"), text);
    write(
        "config.yaml",
        "id: 2025-01-till\r\nvulnerabilities:\r\n  - id: H-01\r\n    title: Fees\r\n",
    );
    write(
        "Dockerfile",
        &format!("RUN git clone --recurse {}/till $AUDIT_DIR", world.root.display()),
    );
    let right = "# [H-01] Anyone can call setFee\n\n*Submitted by someone*\n\nTill.sol lets a stranger set the fee.";
    write("findings/H-01.md", right);
    write("findings/incorrect/low/H-01.md", &right.replace("a stranger", "the keeper"));
    write(
        "findings/incorrect/high/H-01.md",
        "# [H-01] Prices are stale\n\nAn oracle is never asked again.",
    );
    world.write("bench/audits/template/config.yaml", "id: ID");

    assert_eq!(world.json("pool import ../bench")["added"], 1);
    world.joust("eval --oracle --all").exits(0);
    world
        .joust("pool verify --config lanes.main.score=proven")
        .exits(1)
        .says("both a mend and a Foundry test");
    let credited =
        |version| world.json("calibrate ../bench")["versions"][version]["credited"].take();
    assert_eq!(["right", "slightly_wrong", "wholly_wrong"].map(credited), [1, 1, 0]);
}
