use joust_core::{ErrorKind, settings};
use joust_testkit::{Call, Provider, Reply};
use serde_json::{Value, json};

use super::*;

/// Cargo sets this for every test, so it can stand in for a token.
const VARIABLE: &str = "CARGO_PKG_NAME";
const TOKEN: &str = env!("CARGO_PKG_NAME");

fn table(text: &str) -> Result<Settings> {
    settings::typed(settings::parse(text)?, "forge")
}

fn serve(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> (Provider, Forge) {
    let server = Provider::start(script);
    let settings = table(&format!("api_url = '{}'\ntoken_env = '{VARIABLE}'", server.url()));
    let forge = Forge::new(&settings.unwrap()).unwrap();
    (server, forge)
}

fn ok(body: Value) -> Reply {
    Reply::status(200, &body.to_string())
}

fn repo() -> Repo {
    "o/n".parse().unwrap()
}

fn issue() -> Value {
    json!({"number": 7, "title": "Broken", "body": null, "html_url": "u"})
}

#[test]
fn addresses_lead_to_their_forge_and_only_the_configured_one_gets_its_token() {
    let own =
        table("kind = 'gitea'\napi_url = 'http://git.test:3000/code'\ntoken_env = 'T'").unwrap();
    let of = |text: &str| {
        let settings = Settings::of(&text.parse().unwrap(), Some(&own));
        assert_eq!(settings.repo, Some(repo()), "{text}");
        (settings.api_url.to_string(), settings.token_env.as_deref() == Some("T"))
    };
    for text in ["o/n", "http://git.test:3000/code/o/n/", "git@git.test:o/n.git"] {
        assert_eq!(of(text), ("http://git.test:3000/code/api/v1/".to_owned(), true), "{text}");
    }
    for text in ["https://GitHub.com/o/n.git", "git@github.com:o/n", "https://u:p@github.com/o/n"] {
        assert_eq!(of(text), ("https://api.github.com/".to_owned(), false), "{text}");
    }
    assert_eq!(of("http://git.test:4000/o/n"), ("http://git.test:4000/api/v1/".to_owned(), false));

    for text in ["https://github.com/o/n/issues/7#top", "https://h/o/n/pulls/7/files", "o/n#7"] {
        let (address, number) = Address::of_issue(text).unwrap();
        assert_eq!((address.repo, number), (repo(), 7), "{text}");
    }
    for text in ["o", "../n", "o/n?x", "https://u:secret@h/o", "https://github.com/o/n/tree/main"] {
        assert!(!text.parse::<Address>().unwrap_err().message.contains("secret"), "{text}");
    }
}

#[test]
fn a_secret_in_the_table_is_refused_and_not_repeated() {
    let secret = "ghp_0123456789abcdefghij0123456789abcdef";
    for text in [format!("token_env = '{secret}'"), format!("api_url = 'https://u:{secret}@h'")] {
        assert!(!table(&text).unwrap_err().with_fix().contains(secret));
    }
    assert_eq!(table("tokenenv = 'T'").unwrap_err().fix, "did you mean `token_env`?");
}

#[test]
fn pages_are_followed_but_never_to_another_host() {
    let other = Provider::start(|_| ok(json!([])));
    let elsewhere = other.url();
    let (server, forge) = serve(move |call| {
        let pull = json!({"number": call.index, "title": "", "updated_at": "2026-01-01T00:00:00Z",
            "base": {"sha": "a"}, "head": {"sha": "b"}});
        let next = [
            format!("http://{}/v1/repositories/9/pulls?page=2", call.headers["host"]),
            format!("{elsewhere}/x?page=3"),
        ];
        let link =
            next.get(call.index).map(|url| format!("<x>; rel=\"prev\", <{url}>; rel=\"next\""));
        ok(json!([pull, null])).header("link", &link.unwrap_or_default())
    });
    let numbers: Vec<_> = forge.closed_pulls(&repo()).map(|pull| pull.unwrap().number).collect();
    assert_eq!(numbers, [0, 1, 2]);
    assert_eq!(server.calls()[2].path, "/v1/repositories/9/pulls?page=3");
    assert_eq!(server.calls()[2].headers["authorization"], format!("Bearer {TOKEN}"));
    assert!(other.calls().is_empty());
}

#[test]
fn a_redirect_is_followed_on_the_same_host_alone() {
    let other = Provider::start(|_| ok(issue()));
    let elsewhere = other.url();
    let (_server, forge) = serve(move |call| match call.path.as_str() {
        "/v1/repos/o/n/issues/7" => Reply::status(301, "").header("location", "/v1/moved"),
        "/v1/moved" => ok(issue()),
        _ => Reply::status(302, "").header("location", &elsewhere),
    });
    assert_eq!(forge.existing_issue(&repo(), 7).unwrap().title, "Broken");
    assert!(forge.issue(&repo(), 8).unwrap_err().message.contains("redirects to another host"));
    assert!(other.calls().is_empty());
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_says_when_to_return() {
    let (server, forge) = serve(|call| match call.index {
        0 => Reply::status(403, "{}").header("retry-after", "0"),
        1 => Reply::status(502, ""),
        2 => ok(issue()),
        _ => {
            let reset = jiff::Timestamp::now().as_second() + 1770;
            let reply = Reply::status(403, "{}").header("x-ratelimit-remaining", "0");
            reply.header("x-ratelimit-reset", &reset.to_string())
        }
    });
    assert_eq!(forge.existing_issue(&repo(), 7).unwrap().number, 7);
    let error = forge.issue(&repo(), 7).unwrap_err();
    assert_eq!(
        (error.kind, error.fix.as_str()),
        (ErrorKind::Machine, "run this again in 30 minutes")
    );
    assert!(forge.issue(&repo(), 8).is_err());
    assert_eq!(server.calls().len(), 4);
}

#[test]
fn a_write_is_sent_once_and_its_refusal_is_told_without_the_token() {
    let (server, forge) = serve(|call| match call.index {
        0 => Reply::status(201, r#"{"number": 3, "html_url": "u"}"#),
        1 => {
            let errors = [json!({"message": format!("It exists, {TOKEN}")})];
            Reply::status(
                422,
                &json!({"message": "Validation Failed", "errors": errors}).to_string(),
            )
        }
        _ => Reply::status(502, ""),
    });
    let open =
        || forge.open_pull(&repo(), &NewPull { title: "t", body: "b", head: "h", base: "m" });
    assert_eq!(open().unwrap().number, 3);
    assert_eq!(
        server.calls()[0].body,
        json!({"title": "t", "body": "b", "head": "h", "base": "m"})
    );
    assert!(open().unwrap_err().message.ends_with("Validation Failed: It exists, [redacted]"));
    assert_eq!(open().unwrap_err().kind, ErrorKind::Machine);
    assert_eq!(server.calls().len(), 3);
}

#[test]
fn a_reply_past_the_limit_is_refused() {
    let (_server, forge) = serve(|_| Reply::status(200, &" ".repeat(65 << 20)));
    assert!(forge.issue(&repo(), 7).unwrap_err().message.contains("over 64 MB"));
}
