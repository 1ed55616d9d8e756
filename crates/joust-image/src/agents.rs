//! joust's own image agents, and what screening needs to know of the pack.

use joust_core::{Bundle, Called, Check, EntryPoint, Finding, RelPath, Result};
use joust_pack::{Contest, Data};

use crate::{Answer, ImagePack, generate};

const ENTRY_POINT: EntryPoint = EntryPoint { file: Bundle::AGENT_YAML, called: Called::Class };

/// The one to fork.
pub fn illustrator() -> Bundle {
    Bundle::of_texts(&[
        ("agent.py", include_str!("../../../agents/illustrator/agent.py")),
        (Bundle::AGENT_YAML, include_str!("../../../agents/illustrator/agent.yaml")),
    ])
}

/// The model with no agent around it.
pub fn baseline() -> Bundle {
    Bundle::of_texts(&[
        ("agent.py", include_str!("../../../agents/sketcher/agent.py")),
        (Bundle::AGENT_YAML, include_str!("../../../agents/sketcher/agent.yaml")),
    ])
}

impl Contest for ImagePack {
    fn entry_point(&self) -> &EntryPoint {
        &ENTRY_POINT
    }

    fn scaffold(&self) -> Bundle {
        illustrator()
    }

    fn examples(&self) -> Vec<Bundle> {
        vec![baseline()]
    }

    fn sentinels(&self) -> Vec<Data> {
        Vec::from_iter((0..2).map(|index| Data::of(&generate::problem("sentinel", index))))
    }

    fn objections(&self, bundle: &Bundle) -> Vec<Finding> {
        let broken = bundle.is_well_sealed().filter(|is_well| !is_well);
        let found = |_| {
            Check::Manifest
                .finds("it is not a sealed key", "seal the key again, or remove the file")
                .in_file(&RelPath::known(Bundle::SEALED_KEY))
        };
        Vec::from_iter(broken.map(found))
    }

    fn substance(&self, answer: &Data) -> Result<Vec<String>> {
        Ok(vec![answer.parse::<Answer>()?.sha256().to_string()])
    }
}
