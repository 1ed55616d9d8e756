//! The room on a stand-in for dstack's guest socket.

use std::io::{BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::sync::mpsc;

use serde_json::json;

use super::*;
use crate::support::{CommandOutput, skipped};

/// Its key is 32 bytes of 1, and its quotes are nonsense.
fn guest(world: &World) -> mpsc::Receiver<Call> {
    fs::create_dir(world.root.join("guest")).unwrap();
    let path = world.root.join("guest/dstack.sock");
    let listener = UnixListener::bind(&path).unwrap();
    let (heard, calls) = mpsc::channel();
    fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let call = Call::read(&mut BufReader::new(&stream)).unwrap();
            let reply = json!({ "key": "01".repeat(32), "quote": "0400", "event_log": "[]" });
            let _ = heard.send(call);
            write!(stream, "HTTP/1.0 200 OK\r\n\r\n{reply}").unwrap();
        }
    });
    calls
}

#[test]
fn the_room_gets_its_key_and_quotes_from_the_guest_and_a_false_quote_gets_no_key() {
    let world = sandboxed!();
    CommandOutput::of(&mut world.room_command("--guest ../absent")).exits(3);
    assert!(world.read("room.log").contains("--dev"));
    let calls = guest(&world);
    let room = TestServer::start(world.room_command("--guest ../guest/dstack.sock"));
    assert_eq!(
        room.json("/pubkey")["pubkey"],
        "031b84c5567b126440995d3ed5aaba0565d71e1834604819ff9c17f5e9d5dd078f"
    );
    assert_eq!(
        json!(Vec::from_iter(calls.try_iter().map(|call| (call.path, call.body)))),
        json!([
            ["/GetKey", { "path": "kata/sealing", "purpose": "" }],
            ["/GetQuote", { "report_data": "def7a846c71ea9191b0bf52802edc52d76b32a1b60194a540fe2dd7ad425956e" }],
        ])
    );
    let fields = "pck_crl_issuer_chain root_ca_crl pck_crl tcb_info_issuer_chain tcb_info tcb_info_signature qe_identity_issuer_chain qe_identity qe_identity_signature";
    world.write(
        "arena/intel.json",
        serde_json::Value::from_iter(fields.split(' ').map(|name| (name, ""))).to_string(),
    );
    world.use_room(&room.url, "collateral = 'intel.json'\nallow_unattested = true");
    world.agent("ada", "");
    world.joust("seal ada --key-env PATH").exits(3).says("cut short or malformed");
    assert!(!world.root.join("arena/ada/sealed_inference_key").exists());
    world.write("arena/quote.json", room.json("/pubkey").to_string());
    let checked =
        world.joust("room check-quote quote.json --collateral intel.json --json").exits(1).json();
    assert_eq!(json!([checked["valid"], checked["tcb_status"]]), json!([false, null]));
    world.joust("room check-quote quote.json --collateral quote.json").exits(2).says("collateral");
}

#[test]
fn a_room_that_steps_down_keeps_the_guest_from_its_own_user() {
    const NOBODY: u32 = 65_534;
    let world = sandboxed!();
    if !rustix::process::geteuid().is_root() || !std::path::Path::new("/usr/bin/python3").exists() {
        return skipped("it needs root, and a /usr/bin/python3");
    }
    let _calls = guest(&world);
    let command = || {
        let mut command =
            world.room_command(&format!("--guest ../guest/dstack.sock --user {NOBODY}"));
        command.env("PATH", "/usr/bin:/bin").env("HOME", &world.root);
        command
    };
    let mut exposed = command();
    for path in ["", "room"] {
        std::os::unix::fs::chown(world.root.join(path), Some(NOBODY), None).unwrap();
    }
    CommandOutput::of(&mut exposed).exits(2);
    assert!(world.read("room.log").contains("can still reach"));
    fs::set_permissions(world.root.join("guest"), fs::Permissions::from_mode(0o700)).unwrap();
    let room = TestServer::start(command());
    assert_eq!(room.json("/pubkey")["quote"], "0400");
    let process = std::path::Path::new("/proc").join(room.id().to_string());
    assert!(
        fs::read_to_string(process.join("status"))
            .unwrap()
            .contains(&format!("Uid:\t{NOBODY}\t{NOBODY}\t{NOBODY}"))
    );
    assert_eq!(["mem", "fd"].map(|name| process.join(name).metadata().unwrap().uid()), [0, 0]);
}
