//! joust's own auditors.

use joust_core::{Bundle, CallableKind, EntryPoint};

pub(crate) const ENTRY_POINT: EntryPoint =
    EntryPoint { file: "agent.py", called: CallableKind::Function("agent_main") };
const MANIFEST: (&str, &str) =
    (Bundle::AGENT_MANIFEST, include_str!("../../../agents/auditor/agent_manifest.json"));

/// The one to fork.
pub fn auditor() -> Bundle {
    Bundle::of_texts(&[("agent.py", include_str!("../../../agents/auditor/agent.py")), MANIFEST])
}

/// The model with no agent around it.
pub fn baseline() -> Bundle {
    Bundle::of_texts(&[("agent.py", include_str!("../../../agents/skimmer/agent.py")), MANIFEST])
}
