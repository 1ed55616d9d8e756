//! Foundry's cheat codes, by what they would let a proof do.

use std::collections::HashMap;
use std::sync::LazyLock;

use tiny_keccak::{Hasher, Keccak};

pub const ADDRESS: &str = "0x7109709ecfa91a80626ff3989d68f67f5b1dd12d";

#[derive(Clone, Copy, PartialEq)]
pub enum Power {
    /// It checks, names or shows something.
    None,
    /// It sets the time, or the block's number.
    Clock(usize),
    /// It takes a private key.
    Key,
    Forging,
}

const HARMLESS: &str = "assertTrue(bool) assertTrue(bool,string) assertFalse(bool) assertFalse(bool,string) \
    expectRevert() expectRevert(bytes4) expectRevert(bytes) expectPartialRevert(bytes4) expectEmit() \
    expectEmit(address) expectEmit(bool,bool,bool,bool) expectEmit(bool,bool,bool,bool,address) \
    label(address,string) getLabel(address) getBlockTimestamp() getBlockNumber() recordLogs() getRecordedLogs()";
/// All that are not listed are refused too. These can be refused by name.
const FORGING: &str = "prank(address) prank(address,address) startPrank(address) startPrank(address,address) \
    stopPrank() store(address,bytes32,bytes32) load(address,bytes32) deal(address,uint256) etch(address,bytes) \
    mockCall(address,bytes,bytes) setNonce(address,uint64) chainId(uint256) ffi(string[]) readFile(string) \
    writeFile(string,string) getCode(string) getDeployedCode(string) envString(string) lastCallGas() \
    snapshot() snapshotState() broadcast() startBroadcast() broadcast(address) startBroadcast(address)";
const TYPES: [&str; 7] = ["uint256", "int256", "bool", "address", "bytes32", "string", "bytes"];

pub fn selector(signature: &str) -> String {
    let mut hash = [0; 32];
    let mut keccak = Keccak::v256();
    keccak.update(signature.as_bytes());
    keccak.finalize(&mut hash);
    format!("0x{}", hex::encode(&hash[..4]))
}

fn assertions() -> Vec<String> {
    let mut all = Vec::new();
    let mut add = |name: &str, kind: &str, more: &str| {
        all.extend(
            ["", ",string"].map(|message| format!("assert{name}({kind},{kind}{more}{message})")),
        )
    };
    for kind in TYPES {
        for name in ["Eq", "NotEq"] {
            add(name, kind, "");
            add(name, &format!("{kind}[]"), "");
        }
    }
    for kind in &TYPES[..2] {
        for (name, more) in [
            ("Eq", ""),
            ("NotEq", ""),
            ("Gt", ""),
            ("Ge", ""),
            ("Lt", ""),
            ("Le", ""),
            ("ApproxEqAbs", ",uint256"),
            ("ApproxEqRel", ",uint256"),
        ] {
            add(name, kind, more);
            add(&format!("{name}Decimal"), kind, &format!("{more},uint256"));
        }
    }
    all
}

/// The name and the power of the cheat code that this call's data asks for.
pub fn of(data: &str) -> (&str, Power) {
    static KNOWN: LazyLock<HashMap<String, (String, Power)>> = LazyLock::new(|| {
        let listed = |list: &'static str, power| {
            list.split_whitespace().map(move |signature| (signature.to_owned(), power))
        };
        let shown = TYPES.map(|kind| format!("toString({kind})"));
        let all = (assertions().into_iter().chain(shown).map(|signature| (signature, Power::None)))
            .chain(listed(HARMLESS, Power::None))
            .chain(listed(FORGING, Power::Forging))
            .chain(listed("warp(uint256)", Power::Clock(0)))
            .chain(listed("roll(uint256)", Power::Clock(1)))
            .chain(listed("addr(uint256) sign(uint256,bytes32)", Power::Key));
        all.map(|(signature, power)| (selector(&signature), (signature, power))).collect()
    });
    let selector = data.get(..10).unwrap_or(data);
    KNOWN.get(selector).map_or((selector, Power::Forging), |(name, power)| (name, *power))
}
