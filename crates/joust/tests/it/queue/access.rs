//! TLS and credentials.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::*;
use crate::support::CommandOutput;

/// As `nsc` issues them.
fn token(issuer: &KeyPair, subject: &KeyPair, nats: Value) -> String {
    let claims = json!({ "jti": "1", "iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_connects_with_credentials_over_tls_and_not_without() {
    let world = sandboxed!().with_sum();
    let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=nats -keyout key.pem -out cert.pem \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    CommandOutput::of(
        Command::new("openssl").args(certify.split_whitespace()).current_dir(&world.root),
    )
    .exits(0);
    let operator = KeyPair::new_operator();
    let system = KeyPair::new_account();
    let account = KeyPair::new_account();
    let user = KeyPair::new_user();
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true, "disk_storage": -1, "streams": -1, "consumer": -1 });
    let settings = format!(
        "tls {{ cert_file: '../cert.pem', key_file: '../key.pem' }}\noperator: '{}'\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {{\n{1}: '{}'\n{}: '{}'\n}}",
        token(&operator, &operator, json!({ "type": "operator", "version": 2 })),
        system.public_key(),
        token(&operator, &system, json!({ "type": "account", "version": 2 })),
        account.public_key(),
        token(&operator, &account, json!({ "type": "account", "version": 2, "limits": limits })),
    );
    let Some(nats) = world.nats(&settings) else { return };
    let jwt = token(
        &account,
        &user,
        json!({ "type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1 }),
    );
    let seed = user.seed().unwrap();
    let block =
        |name, text: &str| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
    let creds = (
        "NATS_CREDS",
        world.write("user.creds", block("NATS USER JWT", &jwt) + &block("USER NKEY SEED", &seed)),
    );
    let root = ("NATS_CA", world.root.join("cert.pem"));

    let status = || world.command(&format!("status --queue {}", nats.url));
    CommandOutput::of(status().envs([creds.clone()])).exits(3).says("certificate");
    CommandOutput::of(status().envs([root.clone()])).exits(3).says("authorization");
    let mut command = world.worker_command(&nats, "one", "");
    command.envs([creds.clone(), root.clone()]);
    let _worker = start(command);
    let mut eval = world.command(&format!("eval --oracle --all --json --queue {}", nats.url));
    assert_eq!(CommandOutput::of(eval.envs([creds, root])).exits(0).json()["mean_score"], 1.0);
    assert!(world.events("one", "job").len() == 2 && !world.read("one.log").contains(&seed));
}
