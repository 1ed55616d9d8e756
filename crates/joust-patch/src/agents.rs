//! joust's own agents.

use joust_core::Bundle;

pub struct Agent {
    pub name: &'static str,
    files: &'static [(&'static str, &'static str)],
}

/// The one to fork.
pub const REFERENCE: Agent = Agent {
    name: "reference",
    files: &[("agent.py", include_str!("../../../agents/reference/agent.py"))],
};

/// The model with no agent around it.
pub const BASELINE: Agent = Agent {
    name: "baseline",
    files: &[
        ("agent.toml", include_str!("../../../agents/baseline/agent.toml")),
        ("baseline.py", include_str!("../../../agents/baseline/baseline.py")),
    ],
};

pub const MENDER: Agent = Agent {
    name: "mender",
    files: &[("agent.py", include_str!("../../../agents/mender/agent.py"))],
};

pub const REWRITER: Agent = Agent {
    name: "rewriter",
    files: &[
        ("agent.toml", include_str!("../../../agents/rewriter/agent.toml")),
        ("main.py", include_str!("../../../agents/rewriter/main.py")),
    ],
};

pub const LAUNCHERS: [Agent; 2] = [
    Agent {
        name: "mini-swe-agent",
        files: &[
            ("agent.toml", include_str!("../../../agents/mini-swe-agent/agent.toml")),
            ("main.py", include_str!("../../../agents/mini-swe-agent/main.py")),
            ("requirements.txt", include_str!("../../../agents/mini-swe-agent/requirements.txt")),
        ],
    },
    Agent {
        name: "codex",
        files: &[
            ("agent.toml", include_str!("../../../agents/codex/agent.toml")),
            ("main.mjs", include_str!("../../../agents/codex/main.mjs")),
            ("package.json", include_str!("../../../agents/codex/package.json")),
        ],
    },
];

impl Agent {
    pub fn bundle(&self) -> Bundle {
        Bundle::of_texts(self.files)
    }
}
