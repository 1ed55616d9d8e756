//! Values that the original gives.

use serde_json::{Value, json};

use super::*;
use crate::signing::Window;
use crate::{KeyFault, Secret, archive, original, seal};

const BINDING: &str = "b75568433cf987bdc341dff96aea51b5f42a4c9dfd71d76c627b9633fb089611";

#[test]
fn keys_and_signatures_match_the_original() {
    let public = sealing_key().public();
    assert_eq!(
        hex::encode(public),
        "031b84c5567b126440995d3ed5aaba0565d71e1834604819ff9c17f5e9d5dd078f"
    );
    let sealed = "04b74ba57ff60c07d1bafc25ade43dfd4f55ae9c0ab689f5685b753cf4165719f340466d9b31f78f02f33de7d7317afa8eb8b6e8e016efaa52d4cb7db7ce4fa0d59df5e4beffa9b1f8d29aae01f72f3c624e1163a197b6d541c82b4ec137596ee50b7fe5194f";
    assert_eq!(sealing_key().decrypt(sealed).unwrap(), b"joust");
    assert_eq!(
        Secret::new("secret").sign(b"{}"),
        "77325902caca812dc259733aacd046b73817372c777b8d95b402647474516e13"
    );
}

#[test]
fn report_data_matches_the_original() {
    let asked = json!({
        "nonce": "000102030405060708090A0B0C0D0E0F", "project_key": "demo", "issued_at": 0,
        "expires_at": 1, "bundle": "", "bundle_sha256": BINDING,
    });
    let request: original::Request = serde_json::from_value(asked).unwrap();
    assert_eq!(
        request.hashes(&json!({ "n": 1.0, "s": "é" }), &json!({})).map(|hash| hash.to_string()),
        [
            "d375a0bacf2c6316367a228a74ac122e7653c328586113eecb20dc623fd18b04",
            "910333538d073edef165decd0d4cf5ca87fc5044a78b50a5cb5d0a36e1203d20"
        ]
    );
    assert_eq!(
        original::canonical(&json!([1e16, 1e15, 0.0001, 0.00001, -1.5e-300, "😀\u{7f}\n"])),
        r#"[1e+16,1000000000000000.0,0.0001,1e-05,-1.5e-300,"\ud83d\ude00\u007f\n"]"#
    );
}

#[test]
fn a_key_opens_only_for_its_own_bundle_and_provider() {
    let open = |sealed: &str, bundle: &Bundle| {
        sealing_key().open(sealed, "acme", LABELS.binding(bundle)).err()
    };
    let sealed = seal(&LABELS, &sealing_key().public(), "acme", "sk-1234", &bundle()).unwrap();
    assert_eq!(open(&format!("\u{feff}{}\r\n", sealed.to_uppercase()), &bundle()), None);
    for extra in
        ["more.py", "agent.pyc", "__pycache__/agent.cpython-311.pyc", "lib/sealed_inference_key"]
    {
        let mut larger = bundle();
        larger.files.extend(Bundle::of_texts(&[(extra, "")]).files);
        let arrived = archive::unpack(&archive::pack(&larger), archive::ORIGINAL).unwrap();
        assert_eq!(open(&sealed, &arrived), Some(KeyFault::NotBoundToBundle), "{extra}");
    }
    assert_eq!(open(" \n", &bundle()), Some(KeyFault::Absent));

    let plain = |value: Value| {
        let sealed = ecies::encrypt(&sealing_key().public(), value.to_string().as_bytes()).unwrap();
        open(&hex::encode(sealed), &bundle())
    };
    let one = |provider: &str, key: &str| json!({ "version": 1, "provider": provider, "api_key": key, "bundle_binding": LABELS.binding(&bundle()) });
    let two = |credentials| json!({ "version": 2, "credential_profile": "p", "credentials": credentials, "bundle_binding": LABELS.binding(&bundle()) });
    let long = json!({ "api_key": "k".repeat(16) });
    let mut more = one("acme", "k");
    more["url"] = json!("https://elsewhere.invalid");
    for (value, fault) in [
        (one("acme", "k"), None),
        (one("other", "k"), Some(KeyFault::OtherProvider)),
        (one("acme", "k\r\nHost: x"), Some(KeyFault::Unreadable)),
        (one("acme", &"k".repeat(8193)), Some(KeyFault::Unreadable)),
        (more, Some(KeyFault::Unreadable)),
        (two(json!({ "acme": long })), None),
        (two(json!({ "acme": { "api_key": "short" } })), Some(KeyFault::Unreadable)),
        (two(json!({ "acme": long, "other": long })), Some(KeyFault::OtherProvider)),
    ] {
        assert_eq!(plain(value.clone()), fault, "{value}");
    }
}

#[test]
fn a_request_is_good_for_its_window_and_thirty_seconds_either_way() {
    let good = |issued_at, expires_at| {
        Window { nonce: vec![0; 8], issued_at, expires_at }.check(5000).is_ok()
    };
    assert!(good(5030, 5031) && good(3770, 4970));
    assert!(
        ![(5031, 5100), (4000, 4969), (5000, 5000), (4000, 5201), (i64::MIN, i64::MAX)]
            .into_iter()
            .any(|(from, to)| good(from, to))
    );
}
