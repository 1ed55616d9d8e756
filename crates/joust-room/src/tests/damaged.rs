//! Damaged input gets a short error, and never a panic. `JOUST_FUZZ_RUNS` makes these run longer.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use joust_testkit::fuzz;
use serde_json::json;

use super::*;
use crate::archive::{ORIGINAL, pack, unpack};
use crate::attest::{Attester, Boot, Register};
use crate::{original, seal, wire};

fn wrapped(tar: impl Read) -> String {
    let mut packed = Vec::new();
    GzEncoder::new(tar, Compression::fast()).read_to_end(&mut packed).unwrap();
    STANDARD.encode(packed)
}

fn tar_of(bundle: &Bundle) -> Vec<u8> {
    let mut tar = Vec::new();
    GzDecoder::new(&*STANDARD.decode(pack(bundle)).unwrap()).read_to_end(&mut tar).unwrap();
    tar
}

#[test]
fn an_archive_past_a_limit_or_out_of_its_folder_is_refused() {
    let raw = |kind, name: &str, size: u64, count: usize| {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(0o644);
        header.set_cksum();
        let stream = header.as_bytes().repeat(count);
        unpack(&wrapped(stream.chain(std::io::repeat(0).take(size.min(2 << 20)))), ORIGINAL)
            .unwrap_err()
    };
    use tar::EntryType::{Directory, GNULongName, Regular, Symlink};
    assert!(raw(Regular, "a", 1 << 40, 1).contains("too large"));
    assert!(raw(Regular, "../a", 0, 1).contains("not allowed"));
    assert!(raw(Regular, "/a", 0, 1).contains("not allowed"));
    assert!(raw(Regular, "a", 0, 2).contains("twice"));
    assert!(raw(Symlink, "a", 0, 1).contains("regular"));
    assert!(raw(Directory, "a", 0, 2000).contains("too large"));
    assert!(raw(GNULongName, "a", 1 << 40, 1).contains("not a gzipped tar"));
    let names = Vec::from_iter((0..17).map(|number| format!("{number}.py")));
    let many = Bundle::of_texts(&Vec::from_iter(names.iter().map(|name| (&**name, ""))));
    assert!(unpack(&pack(&many), ORIGINAL).unwrap_err().contains("too many"));
}

#[test]
fn a_damaged_archive_gives_an_error_or_a_bundle_within_its_limits() {
    let check = |text: &str| {
        let Ok(bundle) = unpack(text, ORIGINAL) else { return };
        assert!(bundle.files.len() <= ORIGINAL.files);
        assert_eq!(unpack(&pack(&bundle), ORIGINAL), Ok(bundle));
    };
    fuzz(&[pack(&bundle()).as_bytes()], 300, |text| check(&String::from_utf8_lossy(text)));
    fuzz(&[&tar_of(&bundle())], 300, |tar| {
        // With a wrong checksum, no damaged header would be read.
        let mut tar = tar.to_vec();
        for block in tar.chunks_exact_mut(512).filter(|block| &block[257..262] == b"ustar") {
            let mut header = tar::Header::from_byte_slice(block).clone();
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
        }
        check(&wrapped(&*tar));
    });
}

#[test]
fn a_damaged_sealed_key_never_opens() {
    let sealing_key = sealing_key();
    let bundle = bundle();
    let sealed =
        hex::decode(seal(&LABELS, &sealing_key.public(), "acme", "key", &bundle).unwrap()).unwrap();
    fuzz(&[&sealed], 60, |damaged| {
        assert_eq!(
            sealing_key.open(&hex::encode(damaged), "acme", LABELS.binding(&bundle)).is_ok(),
            damaged == sealed
        );
    });
}

#[test]
fn a_damaged_quote_or_event_log_vouches_for_nothing_new() {
    let mut policy = crate::Settings::default().policy();
    policy.allow_unattested = true;
    let data = Digest([2; 32]);
    let bare = |bytes: &[u8]| Quote { quote: bytes.into(), event_log: String::new() };
    let own = Attester::Development(data).quote(&data).unwrap().quote;
    fuzz(&[&own], 300, |damaged| {
        assert_eq!(policy.check(&bare(damaged), (None, 0), &data).is_ok(), damaged == own);
    });
    let log = json!([{ "imr": 3, "event": "system-ready", "event_payload": "00" }]).to_string();
    fuzz(&[log.as_bytes()], 300, |log| {
        assert!(Boot::of(&String::from_utf8_lossy(log), &Register([1; 48])).is_err());
    });
    let Some((quote, collateral)) = sample("tdx_quote") else { return };
    let claims = json!(quote.claims().unwrap());
    fuzz(&[&quote.quote], 200, |damaged| match bare(damaged).verify(&collateral, 1_751_328_000) {
        Ok((found, _)) => assert_eq!(json!(found), claims),
        Err(why) => assert!(why.len() < 300, "{why}"),
    });
}

#[test]
fn a_damaged_request_is_refused_or_keeps_to_its_window() {
    let hash = Digest([0; 32]);
    let request = json!({
        "nonce": hash, "project_key": "demo", "issued_at": 990, "expires_at": 1010,
        "bundle": "", "bundle_sha256": hash, "body_sha256": hash,
    });
    fuzz(&[request.to_string().as_bytes()], 500, |damaged| {
        let windows = [
            serde_json::from_slice(damaged).map(|it: original::Request| it.window),
            serde_json::from_slice(damaged).map(|it: wire::Ticket| it.window),
        ];
        for window in windows.iter().flatten().filter(|window| window.check(1000).is_ok()) {
            assert!(window.nonce.len() <= 32 && (970..=2230).contains(&window.expires_at));
        }
    });
}
