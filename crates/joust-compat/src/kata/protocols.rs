//! The names in Kata's protocols, which its agents, its callers and sealed keys rely on.

use joust_audit::AgentPaths;
use joust_room::Labels;

pub const AGENT_PATHS: AgentPaths = AgentPaths {
    project: "/app/project_code",
    bundle: "/kata_bundle",
    report: "/kata_output/report.json",
};

pub const ROOM_LABELS: Labels = Labels {
    signature_header: "x-kata-signature",
    key_path: "kata/sealing",
    binding: "kata-miner-credential-bundle-v1\0",
    public_key: "kata-sealing-pubkey:",
};

#[cfg(test)]
mod tests {
    use joust_core::Bundle;

    use super::*;

    #[test]
    fn a_binding_and_a_keys_report_data_are_katas() {
        let files = [
            ("agent.py", "A\n"),
            ("lib/x.py", "B\n"),
            ("lib-y.py", "C\n"),
            (Bundle::SEALED_KEY, "any"),
        ];
        assert_eq!(
            ROOM_LABELS.binding(&Bundle::of_texts(&files)).to_string(),
            "b75568433cf987bdc341dff96aea51b5f42a4c9dfd71d76c627b9633fb089611"
        );
        let key = hex::decode("031b84c5567b126440995d3ed5aaba0565d71e1834604819ff9c17f5e9d5dd078f");
        assert_eq!(
            ROOM_LABELS.pubkey_report_data(&key.unwrap()).to_string(),
            "def7a846c71ea9191b0bf52802edc52d76b32a1b60194a540fe2dd7ad425956e"
        );
    }
}
