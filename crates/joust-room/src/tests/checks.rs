//! The verifier's six checks. Each test changes one thing in evidence that passes.

use ring::digest::{SHA384, digest};
use serde_json::json;

use super::*;
use crate::attest::{Attester, Claims, KeyProvider, Policy, Register, TcbStatus};
use crate::{Artifacts, Details};

const JULY_2025: i64 = 1_751_328_000;
const OCTOBER_2026: i64 = 1_792_454_400;
const PROVIDER: &[u8] = br#"{"name":"kms","id":"30"}"#;

/// A real quote's claims, on a boot of the test's own. No sample comes with its event log.
struct Booted {
    claims: Claims,
    log: String,
    policy: Policy,
}

impl Booted {
    fn new() -> Option<Self> {
        let (quote, collateral) = sample("tdx_quote_td15ex")?;
        let claims = quote.verify(&collateral, OCTOBER_2026).unwrap().0;
        let hash = claims.compose_hash().unwrap();
        assert!(hash.to_string().starts_with("51ed70bd"));
        let policy = Policy {
            os_images: vec![claims.os_image.clone()],
            compose_hashes: vec![hash],
            key_provider: Some(KeyProvider { name: "kms".into(), id: "30".into() }),
            tcb_statuses: vec![TcbStatus::UpToDate],
            allow_unattested: false,
        };
        let mut booted = Self { claims, log: String::new(), policy };
        booted.log(&[("compose-hash", &hash.0), ("key-provider", PROVIDER), ("system-ready", b"")]);
        assert_eq!(booted.refusal(), "");
        Some(booted)
    }

    fn log(&mut self, events: &[(&str, &[u8])]) {
        let mut register = vec![0; 48];
        let mut log = Vec::new();
        for (name, payload) in events {
            let event =
                digest(&SHA384, &[&[1, 0, 0, 8, b':'], name.as_bytes(), b":", payload].concat());
            register = digest(&SHA384, &[&register, event.as_ref()].concat()).as_ref().into();
            log.push(json!({ "imr": 3, "digest": "", "event": name, "event_payload": hex::encode(payload) }));
        }
        self.claims.rtmr3 = Register(register.try_into().unwrap());
        self.log = json!(log).to_string();
    }

    fn refusal(&self) -> String {
        self.policy.admits(&self.claims, "UpToDate", &self.log).err().unwrap_or_default()
    }
}

#[track_caller]
fn says(refusal: String, words: &str) {
    assert!(refusal.contains(words), "no {words:?} in {refusal:?}");
}

#[test]
fn check_1_a_quote_must_verify_to_intels_root_as_of_its_time() {
    let Some((booted, (quote, collateral))) = Booted::new().zip(sample("tdx_quote")) else {
        return;
    };
    let refusal = |quote: &Quote, collateral, at| {
        booted.policy.check(quote, (collateral, at), &Digest([0; 32])).unwrap_err()
    };
    assert_eq!(quote.verify(&collateral, JULY_2025).unwrap().1, "UpToDate");
    says(refusal(&quote, Some(&collateral), JULY_2025), "os_images");
    says(refusal(&quote, Some(&collateral), 1_748_736_000), "does not verify");
    says(refusal(&quote, Some(&collateral), 1_754_006_400), "expired");
    says(refusal(&quote, None, JULY_2025), "room.collateral");
    let mut flipped = quote.clone();
    flipped.quote[568] ^= 1;
    says(refusal(&flipped, Some(&collateral), JULY_2025), "signature");
    let sgx = sample("sgx_quote").unwrap();
    let (outdated, its) = sample("tdx_quote_outdated").unwrap();
    says(refusal(&sgx.0, Some(&sgx.1), JULY_2025), "not from a TDX machine");
    says(refusal(&outdated, Some(&its), 1_772_323_200), "TCB level");
}

#[test]
fn check_2_its_tcb_status_must_be_allowed() {
    let Some(mut booted) = Booted::new() else { return };
    says(
        booted.policy.admits(&booted.claims, "OutOfDate", &booted.log).unwrap_err(),
        "tcb_statuses",
    );
    booted.policy.tcb_statuses.clear();
    let (quote, collateral) = sample("tdx_quote_td15ex").unwrap();
    let checked = booted.policy.check(&quote, (Some(&collateral), OCTOBER_2026), &Digest([0; 32]));
    says(checked.unwrap_err(), "tcb_statuses");
}

#[test]
fn check_3_each_register_of_its_os_must_be_approved() {
    for changed in 0..5 {
        let Some(mut booted) = Booted::new() else { return };
        let os = &mut booted.claims.os_image;
        match [&mut os.mrtd, &mut os.rtmr0, &mut os.rtmr1, &mut os.rtmr2].get_mut(changed) {
            Some(register) => register.0[47] ^= 1,
            None => booted.policy.os_images.clear(),
        }
        says(booted.refusal(), "os_images");
    }
}

#[test]
fn check_4_its_compose_hash_and_key_provider_must_be_approved_and_from_its_boot() {
    let Some(hash) = Booted::new().map(|booted| booted.policy.compose_hashes[0].0) else { return };
    let after = |change: &dyn Fn(&mut Booted)| {
        let mut booted = Booted::new().unwrap();
        change(&mut booted);
        booted.refusal()
    };
    let own = ("compose-hash", &hash[..]);
    let provider = ("key-provider", PROVIDER);
    let ready = ("system-ready", &[][..]);
    let other = ("compose-hash", &[7; 32][..]);
    says(after(&|it| it.policy.compose_hashes.clear()), "compose_hashes");
    says(after(&|it| it.policy.key_provider = None), "key_provider");
    says(
        after(&|it| it.log(&[own, ("key-provider", br#"{"name":"kms","id":"31"}"#), ready])),
        "key_provider",
    );
    says(after(&|it| it.log(&[own, ready, provider])), "key_provider");
    says(after(&|it| it.log = it.log.replace("3330", "3331")), "does not replay");
    says(after(&|it| it.log.clear()), "missing");
    says(after(&|it| it.log(&[other, provider, ready])), "different compose hashes");
    says(after(&|it| it.log(&[("compose-hash:", b""), own, provider, ready])), "ambiguous");
    let untagged = |events: &[(&str, &[u8])]| {
        after(&|it| {
            it.claims.mr_config_id.0[0] = 2;
            it.log(events);
        })
    };
    assert_eq!(untagged(&[own, provider, ready, other]), "");
    says(untagged(&[other, provider, ready, own]), "compose_hashes");
    says(untagged(&[provider, ready]), "no compose hash");
}

#[test]
fn check_5_its_report_data_must_be_the_requests() {
    let mut policy = crate::Settings::default().policy();
    let quote = Attester::Development(Digest([1; 32])).quote(&Digest([2; 32])).unwrap();
    says(policy.check(&quote, (None, 0), &Digest([2; 32])).unwrap_err(), "allow_unattested");
    policy.allow_unattested = true;
    assert_eq!(policy.check(&quote, (None, 0), &Digest([2; 32])), Ok(false));
    says(policy.check(&quote, (None, 0), &Digest([3; 32])).unwrap_err(), "report data");
}

#[test]
fn check_6_its_artifacts_must_be_those_that_it_quotes() {
    let artifacts = |named: &[(&str, &str)]| {
        let mut artifacts = Artifacts::default();
        named.iter().for_each(|(name, text)| artifacts.insert(name, text.as_bytes().into()));
        artifacts
    };
    let hash = Digest([0; 32]);
    let quoted = artifacts(&[("answer", "a"), ("log", "b")]);
    let details = Details {
        salt: hash,
        problem: hash,
        agent_environment: hash,
        usage: Default::default(),
        fault: None,
        fault_kind: None,
        doubt: None,
        artifacts: quoted.hashes(),
    };
    assert!(details.check_artifacts(&quoted).is_ok());
    for named in [
        &[("answer", "b"), ("log", "a")][..],
        &[("answer", "a")],
        &[("answer", "a"), ("log", "b"), ("more", "")],
    ] {
        assert!(details.check_artifacts(&artifacts(named)).is_err(), "{named:?}");
    }
}
