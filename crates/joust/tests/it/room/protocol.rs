//! The room on the wire.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use joust_testkit::{Provider, Reply};

use super::*;
use crate::support::{CommandOutput, FIXER, HttpReply};

/// A caller of the original's route, which hashes with Python's own `json`.
const CALLER: &str = r#"
import base64, hashlib, hmac, io, json, os, sys, tarfile, time, urllib.error, urllib.request
url, folder, binding = sys.argv[1:]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
packed = io.BytesIO()
with tarfile.open(fileobj=packed, mode="w:gz") as tar:
    tar.add(folder, ".")

def run(secret=b"shared", raw=None, **changes):
    now = int(time.time())
    body = raw or json.dumps({
        "nonce": os.urandom(16).hex(), "project_key": "sum", "issued_at": now, "expires_at": now + 60,
        "bundle": base64.b64encode(packed.getvalue()).decode(), "bundle_sha256": binding,
        "sealed_key": open(folder + "/sealed_inference_key").read(), **changes}).encode()
    signed = {"X-Kata-Signature": hmac.new(secret, body, "sha256").hexdigest()}
    try:
        return json.load(opener.open(urllib.request.Request(url + "/run", body, signed)))
    except urllib.error.HTTPError as error:
        said = json.load(error)
        assert list(said) == ["error"] and len(said["error"]) < 100, said
        return error.code

def sha(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).digest()

reply = run(nonce="ab" * 8)
bound = sha({name: reply[name] for name in ["report", "bundle_sha256", "provenance"]})
data = hashlib.sha256(b"\xab" * 8 + b"sum" + bound).hexdigest()
assert [reply["answer_sha256"], reply["binding_sha256"], reply["report_data_sha256"]] == [sha(reply["report"]).hex(), bound.hex(), data]
assert data + "00" * 32 in reply["quote"] and "a + b" in reply["report"]["report"]["diff"], reply
assert "\u00e9\U0001f600" in reply["report"]["report"]["diff"], reply
summary = reply["provenance"]["inference_summary"]
assert (summary["requests"], summary["ok"], reply["provenance"]["attested"]) == (1, 1, False), reply

assert run(nonce="AB" * 8) == 409
assert run(secret=b"other") == 401
assert [run(raw=b"[" * 100_000), run(raw=b'{"nonce": "ab'), run(nonce="ab"), run(issued_at=1, expires_at=9)] == [400] * 4
assert [run(bundle="H4sI"), run(bundle_sha256="0" * 64), run(project_key="other")] == [400] * 3
failures = [run(sealed_key=key)["report"] for key in ["", "04" + "ab" * 200]]
assert [(it["status"], it["reason"]) for it in failures] == [("credential_failure", "absent"), ("credential_failure", "unreadable")]
"#;

pub fn forward(room: &TestServer, call: &Call) -> HttpReply {
    let own = call.headers.iter().filter(|(name, _)| name.starts_with("x-"));
    let headers: String = own.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let method = if call.text.is_empty() { "GET" } else { "POST" };
    room.send(&format!("{method} {}", call.path), &headers, &call.text)
}

#[test]
fn the_room_speaks_the_originals_protocol() {
    let world = sandboxed!().with_sum();
    let room = world.open_room();
    world.json("-C ../room pool import ../pool");
    world.named("ada", &format!("{FIXER}\n(WORKSPACE / 'note.txt').write_text('é😀', 'utf-8')"));
    let key = world.write("key", format!("\u{feff}{}\r\n", key_of("ada")));
    fs::set_permissions(&key, fs::Permissions::from_mode(0o644)).unwrap();
    world.joust("seal ada --key-file ../key").exits(2).says("chmod 600");
    world.joust("seal ada").exits(2).says("--key-env");
    assert!(!world.joust("seal ada --key-env sk-typed").exits(2).stderr.contains("sk-typed"));
    fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
    let binding = world.json("seal ada --key-file ../key")["binding"].take();

    let mut caller = Command::new("python3");
    caller
        .args(["-c", CALLER, &room.url])
        .arg(world.root.join("arena/ada"))
        .arg(binding.as_str().unwrap());
    CommandOutput::of(&mut caller).exits(0);
    assert_eq!(
        Vec::from_iter(
            world.provider.calls().iter().map(|call| call.headers["authorization"].clone())
        ),
        [format!("Bearer {}", key_of("ada"))]
    );
    assert_eq!(room.json("/health")["ok"], true);
    room.send("POST /run", "", &" ".repeat((1 << 20) + 1)).is(413);
    room.send("POST /v1/solve", "", "{}").is(401);

    let mut command = world.room_command("--dev");
    command.env_remove("JOUST_ROOM_SECRET");
    TestServer::start(command).send("POST /run", "", "{}").is(503);
    world.use_room("http://room.invalid", "");
    world.joust("seal ada --key-file ../key").exits(2).says("https");
}

#[test]
fn a_request_works_once_even_across_a_restart() {
    let world = sandboxed!().with_king(1);
    world.configure("rule = 'margin'");
    let room = Arc::new(world.open_room());
    world.enter_sealed("ada", "");
    let behind = room.clone();
    let between = Provider::start(move |call| Reply::status(200, &forward(&behind, call).text()));
    world.use_room(between.url().trim_end_matches("/v1"), "allow_unattested = true");
    world.round();
    let heard = between.calls().pop().unwrap();
    let asked = world.prompts().len();
    forward(&room, &heard).is(409);
    drop((between, room));
    forward(&world.open_room(), &heard).is(409);
    assert_eq!(world.prompts().len(), asked);
}
