use joust_core::{ErrorKind, Result, settings};
use joust_gateway::{Gateway, Line, Model, Pin, Transcript};
use joust_testkit::Reply;

use crate::support::*;

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Gateway, Line, Model, Pin, Transcript)>();
};

fn read(lines: &str) -> Result<Model> {
    let model: Model = settings::typed(settings::parse(&format!("name = 'm'\n{lines}"))?, "model")?;
    model.check().map(|()| model)
}

#[test]
fn a_name_alone_gives_the_defaults() {
    assert_eq!(read("").unwrap(), Model::new(None, "m".to_owned()));
}

#[test]
fn a_cutoff_is_a_toml_date_or_a_string() {
    for line in ["cutoff = 2026-01-31", "cutoff = '2026-01-31'"] {
        assert_eq!(read(line).unwrap().cutoff.unwrap(), "2026-01-31");
    }
}

#[test]
fn settings_survive_toml_and_json() {
    let model = read("cutoff = 2026-01-31\nseed = 3\nextra.provider.only = ['a']").unwrap();
    for model in [model, read("").unwrap()] {
        assert_eq!(toml::from_str::<Model>(&toml::to_string(&model).unwrap()).unwrap(), model);
        let json = serde_json::to_string(&model).unwrap();
        assert_eq!(serde_json::from_str::<Model>(&json).unwrap(), model);
    }
}

#[test]
fn a_bad_setting_is_named() {
    for (key, value) in [
        ("temprature", "1"),
        ("temperature", "nan"),
        ("top_p", "1.5"),
        ("max_tokens", "0"),
        ("input_price", "-1"),
        ("output_price", "inf"),
        ("timeout_seconds", "0"),
        ("retries", "64"),
        ("retry_ms", "60001"),
        ("cutoff", "2026"),
        ("extra", "{ max_tokens = 9 }"),
        ("url", "'models.invalid:8000/v1'"),
        ("key_env", "''"),
    ] {
        let error = read(&format!("{key} = {value}")).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Input);
        assert!(error.message.contains(&format!("`model.{key}`")), "{error}");
    }
    assert!(Model::new(None, " ".to_owned()).check().is_err());
}

#[test]
fn a_key_in_the_wrong_place_is_refused_and_never_echoed() {
    for line in [
        "key_env = 'sk-or-v1-hunter2'",
        "key_env = 'gsk_hunter2hunter2hunter2hunter2'",
        "url = 'https://me:hunter2@models.invalid/v1'",
        "url = 'https://models.invalid/v1?key=hunter2'",
        "url = 'hunter2'",
    ] {
        assert!(!read(line).unwrap_err().with_fix().contains("hunter2"), "{line}");
        let unchecked: Model = toml::from_str(&format!("name = 'm'\n{line}")).unwrap();
        assert!(!format!("{:?}", unchecked.pin()).contains("hunter2"), "{line}");
    }
}

#[test]
fn every_spelling_of_a_url_has_one_pin_and_one_endpoint() {
    let provider = always(Reply::text("ok"));
    for suffix in ["", "/", "/chat/completions", "/chat/completions/"] {
        let model = Model { url: Some(provider.url() + suffix), ..model(&provider) };
        assert_eq!(model.pin().provider, provider.url());
        Gateway::new(&model).unwrap().check().unwrap();
        assert_eq!(provider.calls().last().unwrap().path, "/v1/chat/completions");
    }
}

#[test]
fn the_pin_holds_what_decides_replies_and_nothing_else() {
    let plain = read("").unwrap().pin();
    let private = "replay = '/home/me/calls.jsonl'\nkey_env = 'KEY'\nretries = 1\ninput_price = 2";
    assert_eq!(read(private).unwrap().pin(), plain);
    for line in ["temperature = 1", "top_p = 0.5", "seed = 1", "max_tokens = 9", "extra.a = 1"] {
        assert_ne!(read(line).unwrap().pin(), plain, "{line}");
    }

    let json = r#"{"provider":"replay","name":"m","temperature":0.0,"max_tokens":8192}"#;
    assert_eq!(serde_json::to_string(&plain).unwrap(), json);
    assert_eq!(serde_json::from_str::<Pin>(r#"{"name":"m","newer":1}"#).unwrap().name, "m");
}

#[test]
fn a_gateway_needs_a_source_and_the_key_that_it_names() {
    let error = Gateway::new(&read("").unwrap()).err().unwrap();
    assert!(error.fix.contains("model.url") && error.fix.contains("model.replay"));

    let provider = always(Reply::text("ok"));
    // The second is set by cargo, to text with spaces in it.
    for variable in ["JOUST_TEST_UNSET", "CARGO_PKG_DESCRIPTION"] {
        let model = Model { key_env: Some(variable.to_owned()), ..model(&provider) };
        let error = Gateway::new(&model).err().unwrap();
        assert_eq!(error.kind, ErrorKind::Input);
        assert!(error.message.contains(variable) && error.fix.contains(variable));
    }

    Gateway::new(&Model { key_env: None, ..model(&provider) }).unwrap().check().unwrap();
    assert!(!provider.calls()[0].headers.contains_key("authorization"));
}
