//! Kata's rules as settings, and the adoption of its checkout.

use std::io::Write;
use std::path::Path;

use fs_err as fs;
use joust_core::{LaneName, Result};
use joust_engine::arena::settings_file::heading;
use joust_engine::{Lane, Progress, intake};
use joust_gateway::Model;
use toml::Value;

use super::king;
use super::registry::{Registry, RegistryLane};
use crate::Preset;
use crate::kata::{EVALUATOR, KataLane};
use crate::preset::{SEAT, unfinished};

/// Kata's checkout ignores `runs/`, where joust publishes its reports. Kata's own runs stay out.
const IGNORED: &str = "!/runs/\n/runs/sn60-*/\n";

/// `kings/<lane>` is joust's, so a lane cannot have its subnet pack's name.
pub fn lane_name(names: &KataLane) -> Result<LaneName> {
    format!("{}-{}", names.lane_id, names.mode).parse()
}

pub fn table(
    name: &LaneName,
    KataLane { lane_id, subnet_pack, mode }: &KataLane,
    pack: &str,
    judge_line: &str,
) -> String {
    let at = heading(name);
    let common = format!(
        r#"[{at}]
pack = {}
kata = {{ lane_id = "{lane_id}", subnet_pack = "{subnet_pack}", mode = "{mode}" }}
submissions = "submissions/{subnet_pack}/{mode}/{{id}}"
rewards = {{ scheme = "tiers", window_days = 14, king_keeps_earning = false, decay = {{ grace_period_hours = 0, sigmoid_midpoint_days = 2, sigmoid_steepness = 1.0, min_multiplier = 0.05 }} }}
bot = {{ labels = "kata" }}
"#,
        Value::from(pack)
    );
    if pack != joust_audit::NAME {
        return common;
    }
    format!(
        r#"{common}# Kata's order: detection comes first, so guesses pay. Remove `score` to put F1 first.
score = "detection"
# Kata's rule: any lead on one sample wins, so luck can. "sequential" bounds that.
rule = "ranked"
ranked = {{ problems = 6, replicas = 1 }}
limits = {{ seconds = 2100, calls = 3, output_tokens = 24000, input_tokens = 150000, memory_mb = 512, processes = 64 }}
{judge_line}

[{at}.screen]
files = ["agent.py", "agent_manifest.json", "submission.json", "sealed_inference_key", "helpers/**/*.py"]
max_files = 17
max_kb = 256

[{at}.audit]
agent_packages = ["requests", "aiohttp"]
# Give each project other names in each round, against remembered answers.
rename = false
"#
    )
}

/// Takes each audit lane in the folder's registry, with that lane's king.
pub fn preset(root: &Path, model: Model, judge_line: &str) -> Result<Preset> {
    let (ours, others): (Vec<_>, Vec<_>) =
        Registry::read(root)?.packs.into_iter().partition(|lane| lane.evaluator_id == EVALUATOR);
    let id = "sn60__bitsec".parse::<LaneName>()?;
    let evaluator_id = EVALUATOR.to_owned();
    let usual = RegistryLane {
        lane_id: id.clone(),
        subnet_pack: id,
        mode: "miner".parse()?,
        evaluator_id,
        active: true,
    };
    let unregistered = ours.is_empty().then_some(usual);

    let mut tables = Vec::new();
    let mut kings = Vec::new();
    for names in ours.iter().chain(&unregistered).map(RegistryLane::names) {
        let name = if tables.is_empty() { "main".parse()? } else { lane_name(&names)? };
        tables.push(table(&name, &names, joust_audit::NAME, judge_line));
        kings.extend(king::seated(root, &names)?.map(|king| (name, king)));
    }
    let model = Model { temperature: 0.2, max_tokens: 32_000, timeout_seconds: 900, ..model };
    let root = root.to_owned();
    let adopt = move |lanes: &[Lane], progress: &dyn Progress| {
        fs::OpenOptions::new()
            .append(true)
            .open(root.join(".gitignore"))?
            .write_all(IGNORED.as_bytes())?;
        unregistered.map(|lane| Registry::register(&root, lane, "v1")).transpose()?;

        for other in others {
            progress.warn(&format!(
                "lane `{}` has another evaluator; give it a pack with `joust lane init --pack`",
                other.lane_id
            ));
        }
        for lane in lanes {
            let Some((_, king)) = kings.iter().find(|(name, _)| *name == lane.name) else {
                continue;
            };
            if king.is_altered {
                progress.warn(&format!(
                    "the king of lane `{}` did not have its recorded hash, and is seated as it is",
                    lane.name
                ));
            }
            intake::seat(lane, &king.bundle, &king.author, false).map_err(unfinished(SEAT))?;
        }
        Ok(())
    };
    Ok(Preset { model, lanes: tables.join("\n"), adopt: Box::new(adopt) })
}
