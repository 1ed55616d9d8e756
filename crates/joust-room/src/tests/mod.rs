mod checks;
mod damaged;
mod vectors;

use std::io::Write;
use std::path::PathBuf;

use joust_core::{Bundle, Digest};

use crate::Labels;
use crate::attest::{Collateral, Quote};
use crate::seal::SealingKey;

const LABELS: Labels = Labels {
    signature_header: "x-signature",
    key_path: "key",
    binding: "bundle:",
    public_key: "public key:",
};

fn sealing_key() -> SealingKey {
    SealingKey::new(&Digest([1; 32])).unwrap()
}

fn bundle() -> Bundle {
    Bundle::of_texts(&[
        ("agent.py", "A\n"),
        ("lib/x.py", "B\n"),
        ("lib-y.py", "C\n"),
        (Bundle::SEALED_KEY, "anything"),
    ])
}

/// A real quote with its collateral, from those that dcap-qvl ships.
fn sample(name: &str) -> Option<(Quote, Collateral)> {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let registries =
        home.or_else(|| Some(std::env::home_dir()?.join(".cargo")))?.join("registry/src");
    let mut folders = registries.read_dir().into_iter().flatten().flatten();
    let found = folders
        .find_map(|it| Some(it.path().join("dcap-qvl-0.7.1/sample")).filter(|it| it.is_dir()));
    let Some(folder) = found else {
        assert!(std::env::var_os("CI").is_none(), "CI must test real quotes");
        writeln!(std::io::stderr(), "SKIPPED {name}: cargo's registry lacks dcap-qvl's samples")
            .unwrap();
        return None;
    };
    let collateral = Collateral::read(&folder.join(format!("{name}_collateral.json")));
    Some((Quote::read(&folder.join(name)).unwrap(), collateral.unwrap()))
}
