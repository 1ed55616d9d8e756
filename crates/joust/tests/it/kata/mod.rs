//! Kata's checkout and commands.

mod lanes;
mod rounds;
mod submissions;

use serde_json::json;

use crate::support::World;

const KING: &str = "kings/sn60__bitsec/miner";
const LANE: &str = "arena/lanes/sn60__bitsec";
const SUBMISSIONS: &str = "submissions/sn60__bitsec/miner";

/// The hash of the king in `checkout`, as Kata computes it.
const KINGS_HASH: &str = "590cad24de6534a689be183f99654cdcbcc8367c603539794918bb7f63c63e08";

impl World {
    /// Files as Kata commits them.
    fn checkout(self) -> Self {
        let mut lane = json!({"lane_id": "sn60__bitsec", "repo_pack": "sn60__bitsec", "mode": "miner", "evaluator_id": "sn60_bitsec", "active": true});
        let time = "2026-07-02T13:36:19.712436+00:00";
        self.write(
            "arena/lanes/registry.json",
            json!({"schema_version": 1, "packs": [lane], "updated_at": time}).to_string(),
        );
        lane["schema_version"] = json!(1);
        lane["evaluator_policy_version"] = json!("v1");
        lane["created_at"] = json!(time);
        lane["updated_at"] = json!(time);
        self.write(&format!("{LANE}/lane.json"), lane.to_string());
        let king = json!({"schema_version": 1, "current_king_submission_id": "old-hand-20260701-01", "current_king_artifact_hash": KINGS_HASH, "promotion_source_pr": "7"});
        self.write(&format!("{LANE}/king.json"), king.to_string());
        self.write(&format!("arena/{KING}/agent.py"), "def agent_main():\n    return scan()\n");
        self.write(
            &format!("arena/{KING}/agent_manifest.json"),
            format!("{}\n", crate::audit::MANIFEST),
        );
        self.write(&format!("arena/{KING}/king.json"), "{}");
        self.write("arena/.gitignore", "runs/\n");
        self
    }

    fn adopted(self) -> Self {
        let world = self.checkout().init("--preset kata");
        world.edit("arena/joust.toml", r#"["requests", "aiohttp"]"#, "[]");
        world
    }

    /// Gives its folder, from the arena's.
    fn submission(&self, id: &str) -> String {
        self.json(&format!(
            "submission init --subnet-pack sn60__bitsec --mode miner --submission-id {id}"
        ));
        format!("{SUBMISSIONS}/{id}")
    }
}
