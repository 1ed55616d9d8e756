//! The sealed room, in another process.

mod guest;
mod protocol;
mod rounds;

use std::fs;
use std::process::Command;

use joust_testkit::Call;

use crate::support::{TestServer, World};

const OPERATORS_KEY: &str = "sk-operator-0123456789";

fn key_of(author: &str) -> String {
    format!("sk-{author}-0123456789abcdef")
}

pub fn payer(call: &Call) -> &str {
    call.headers
        .get("authorization")
        .and_then(|header| header.split('-').nth(1))
        .unwrap_or("nobody")
}

impl World {
    /// With a copy of the arena's settings. It alone has the operator's key.
    pub fn room_command(&self, flags: &str) -> Command {
        if !self.root.join("room").exists() {
            let settings = self.read("arena/joust.toml");
            self.write(
                "room/joust.toml",
                settings.replace("[model]\n", "[model]\nkey_env = 'ROOMS_KEY'\n"),
            );
        }
        let mut command = self.command(&format!("-C ../room room serve --port 0 --json {flags}"));
        let log = fs::File::options().append(true).create(true).open(self.root.join("room.log"));
        command.env("ROOMS_KEY", OPERATORS_KEY).stderr(log.unwrap());
        command
    }

    /// Starts a development room, and gives the lane its address.
    pub fn open_room(&self) -> TestServer {
        let room = TestServer::start(self.room_command("--dev"));
        self.use_room(&room.url, "allow_unattested = true");
        room
    }

    pub fn use_room(&self, url: &str, more: &str) {
        self.without_room();
        let settings = self.read("arena/joust.toml");
        self.write(
            "arena/joust.toml",
            format!("{settings}\n[lanes.main.room]\nurl = '{url}'\n{more}\n"),
        );
    }

    pub fn without_room(&self) {
        let settings = self.read("arena/joust.toml");
        self.write("arena/joust.toml", settings.split("[lanes.main.room]").next().unwrap());
    }

    /// Seals the author's own key into the folder of that name.
    #[track_caller]
    pub fn seal(&self, author: &str) {
        let mut command = self.command(&format!("seal {author} --key-env MINE"));
        crate::support::CommandOutput::of(command.env("MINE", key_of(author)))
            .exits(0)
            .says("unattested");
    }

    fn enter_sealed(&self, author: &str, program: &str) {
        self.named(author, program);
        self.seal(author);
        self.json(&format!("enter {author} --author {author}"));
    }

    /// In any file of the arena, the room or their cache.
    #[track_caller]
    pub fn holds_no_key(&self) {
        let files = walkdir::WalkDir::new(&self.root).into_iter().map(Result::unwrap);
        for file in files.filter(|entry| entry.file_type().is_file()) {
            let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned();
            assert!(!text.contains("-0123456789"), "a key is in {}", file.path().display());
        }
    }
}
