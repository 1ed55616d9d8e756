//! Against a real Gitea, on loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{ISSUE, OVERRIDE, Project, ids, stored};
use crate::support::{CommandOutput, missing, wait_until};

const NOBODY: u32 = 65_534;
const CLIENT: &str = "
import json, sys, urllib.error, urllib.request
url, token, body = sys.argv[1:]
headers = {'authorization': 'token ' + token, 'content-type': 'application/json'}
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
try:
    print(opener.open(urllib.request.Request(url, body.encode(), headers)).read().decode() or '{}')
except urllib.error.HTTPError as error:
    print(json.dumps({'refused': f'{error.code} {error.read().decode()}'}))
";

/// With one user, `acme`. It stops when dropped.
struct Gitea {
    server: Child,
    _folder: TempDir,
    port: u16,
    token: String,
}

impl Gitea {
    fn start() -> Option<Self> {
        let Some(program) = std::env::var_os("JOUST_TEST_GITEA") else {
            missing("JOUST_TEST_GITEA is not set");
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().to_owned();
        // It refuses to run as root, and another user may not reach where it is installed.
        let is_root = rustix::process::geteuid().is_root();
        fs::copy(program, home.join("gitea")).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n\
             [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n\
             [api]\nMAX_RESPONSE_ITEMS = 2\n"
        );
        fs::write(home.join("app.ini"), settings).unwrap();
        if is_root {
            for path in [home.clone(), home.join("app.ini")] {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        fs::set_permissions(home.join("gitea"), fs::Permissions::from_mode(0o755)).unwrap();
        let gitea = |line: &str| {
            let mut gitea = Command::new(home.join("gitea"));
            if is_root {
                gitea.uid(NOBODY).gid(NOBODY).env("USER", "nobody");
            }
            gitea.current_dir(&home).env("HOME", &home).env("GITEA_WORK_DIR", &home);
            gitea.arg("-c").arg(home.join("app.ini")).args(line.split(' '));
            gitea
        };
        CommandOutput::of(&mut gitea("migrate")).exits(0);
        let user = "admin user create --username acme --random-password --email acme@example.invalid \
            --must-change-password=false";
        CommandOutput::of(&mut gitea(user)).exits(0);
        let token = CommandOutput::of(&mut gitea(
            "admin user generate-access-token -u acme --scopes all --raw",
        ));
        let token = token.exits(0).stdout.trim().lines().last().unwrap().to_owned();
        let server = gitea("web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let started = Self { server, _folder: folder, port, token };
        wait_until("Gitea listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        Some(started)
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn post(&self, path: &str, body: &Value) -> Value {
        let arguments =
            [format!("{}/api/v1/{path}", self.url()), self.token.clone(), body.to_string()];
        CommandOutput::of(Command::new("python3").args(["-c", CLIENT]).args(arguments))
            .exits(0)
            .json()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
#[ignore = "needs Gitea"]
fn a_private_repository_gives_a_problem_however_each_pull_request_was_merged() {
    let world = sandboxed!();
    let Some(gitea) = Gitea::start() else { return };
    world.configure(OVERRIDE);
    let project = Project::new(&world);
    gitea.post("user/repos", &json!({"name": "calc", "private": true}));
    let remote = gitea.url().replace("//", &format!("//acme:{}@", gitea.token)) + "/acme/calc";
    project.git(&format!("push {remote} main"));
    let mut expected = Vec::new();
    for (name, style) in [("a", "merge"), ("b", "squash"), ("c", "rebase")] {
        project.git(&format!("switch --create {name} main"));
        project.test(name).commit("Test");
        project.fix(name).commit("Fix");
        project.git(&format!("push {remote} {name}"));
        let issue = gitea.post("repos/acme/calc/issues", &json!({"title": name, "body": ISSUE}));
        let body = format!("Fixes #{}", issue["number"]);
        let pull = json!({"title": "Mend", "body": body, "head": name, "base": "main"});
        let number = gitea.post("repos/acme/calc/pulls", &pull)["number"].clone();
        let merge = format!("repos/acme/calc/pulls/{number}/merge");
        wait_until("it is merged", || {
            let refusal = gitea.post(&merge, &json!({"Do": style}))["refused"].take();
            if !refusal.is_null() {
                println!("Gitea refused to {style}: {refusal}");
                // It refuses until it has checked for conflicts, which asking too often holds up.
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            refusal.is_null()
        });
        // The branch lives on, and what it gets now is no part of the pull request.
        project.write("LATER", name).commit("Later");
        project.git(&format!("push {remote} {name}"));
        expected.push((format!("acme_calc_{number}"), name));
    }

    let build = |more: &str| {
        let mut command = world.command(&format!("pool build {more}"));
        CommandOutput::of(command.env("TEA", &gitea.token).env("GIT_CONFIG_GLOBAL", "/dev/null"))
    };
    let address = format!("{}/acme/calc", gitea.url());
    build(&address).exits(2).says("if it is private");
    let built = build(&format!("{address} --token-env TEA --json")).exits(0).json();
    assert_eq!(
        ids(&built["added"]),
        Vec::from_iter(expected.iter().map(|(id, _)| id)),
        "{built:#}"
    );
    for (id, name) in &expected {
        let problem = stored(&world, id);
        let files = problem["reference"]
            .as_str()
            .unwrap()
            .lines()
            .filter_map(|it| it.strip_prefix("+++ b/"));
        assert_eq!(Vec::from_iter(files), [format!("{name}.py"), format!("tests/test_{name}.py")]);
        assert_eq!(problem["issue_title"], *name);
    }

    let forge = format!("kind = 'gitea'\napi_url = '{}/api/v1'\ntoken_env = 'TEA'", gitea.url());
    world.configure(&format!("{OVERRIDE}\n[forge]\n{forge}\nrepo = 'acme/calc'"));
    build("").exits(0).says("3 known already").says("acme/calc is private");
    let files =
        ["arena", "cache"].into_iter().flat_map(|it| walkdir::WalkDir::new(world.root.join(it)));
    for file in files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned();
        assert!(!text.contains(&gitea.token), "{}", file.path().display());
    }
}
