//! joust's own image agents, and what screening needs to know of the pack.

use joust_core::{Bundle, CallableKind, Check, EntryPoint, Finding, RelPath};

pub(crate) const ENTRY_POINT: EntryPoint =
    EntryPoint { file: Bundle::AGENT_YAML, called: CallableKind::Class };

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

pub(crate) fn objections(bundle: &Bundle) -> Vec<Finding> {
    let broken = bundle.is_well_sealed().filter(|is_well| !is_well);
    let found = |_| {
        Check::Manifest
            .finds("it is not a sealed key", "seal the key again, or remove the file")
            .in_file(&RelPath::known(Bundle::SEALED_KEY))
    };
    Vec::from_iter(broken.map(found))
}
