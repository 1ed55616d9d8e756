//! What screening and contestants need to know of the pack.

use std::collections::HashSet;

use joust_core::{Bundle, Called, EntryPoint, File, RelPath, Result};
use joust_pack::{Contest, Data, Pack};

use crate::{Answer, PatchPack};

const ENTRY_POINT: EntryPoint = EntryPoint {
    file: "agent.py",
    called: Called::Subclass { base: "BaseAgent", methods: &["solve", "repair"] },
};

fn bundle(files: &[(&str, &str)]) -> Bundle {
    Bundle {
        files: files
            .iter()
            .map(|(path, text)| (RelPath::known(path), File::plain(*text)))
            .collect(),
    }
}

impl Contest for PatchPack {
    fn entry_point(&self) -> &EntryPoint {
        &ENTRY_POINT
    }

    fn scaffold(&self) -> Bundle {
        bundle(&[("agent.py", include_str!("../../../agents/reference/agent.py"))])
    }

    fn examples(&self) -> Vec<Bundle> {
        vec![
            self.baseline(),
            bundle(&[("agent.py", include_str!("../../../agents/mender/agent.py"))]),
            bundle(&[
                ("agent.toml", include_str!("../../../agents/rewriter/agent.toml")),
                ("main.py", include_str!("../../../agents/rewriter/main.py")),
            ]),
        ]
    }

    /// The lines that a diff adds, less those that it only moves or indents.
    fn substance(&self, answer: &Data) -> Result<Vec<String>> {
        let diff = answer.parse::<Answer>()?.diff;
        let signed = |sign: char, header: &'static str| {
            let lines = diff.lines().filter(move |line| !line.starts_with(header));
            lines.filter_map(move |line| Some(line.strip_prefix(sign)?.trim()))
        };
        let removed: HashSet<_> = signed('-', "--- ").collect();
        Ok(signed('+', "+++ ").filter(|line| !removed.contains(line)).map(str::to_owned).collect())
    }
}
