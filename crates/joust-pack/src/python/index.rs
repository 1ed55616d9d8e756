//! Tells uv of the user's package index. It reads none of pip's settings by itself.

use std::path::Path;
use std::process::Command;

use fs_err as fs;
use joust_core::Result;
use joust_sandbox::Sources;
use toml::{Table, Value};

/// Each of pip's settings that holds a list, with uv's name for it.
const LISTS: [(&str, &str); 3] = [
    ("extra-index-url", "extra-index-url"),
    ("find-links", "find-links"),
    ("trusted-host", "allow-insecure-host"),
];

/// Writes uv's settings to `file`. The user's own for uv come before those for pip.
pub fn configure(uv: &mut Command, file: &Path) -> Result<()> {
    let sources = Sources::of_user();
    let mut settings: Table = sources.uv_settings().parse().unwrap_or_default();
    if settings.is_empty() {
        settings.extend(
            sources.pip_setting("index-url").map(|url| ("index-url".to_owned(), url.into())),
        );
        for (pips, uvs) in LISTS {
            let Some(words) = sources.pip_setting(pips) else { continue };
            let is_there = |word: &&str| !word.starts_with('/') || Path::new(word).exists();
            let list = Vec::from_iter(words.split_whitespace().filter(is_there));
            settings.insert(uvs.to_owned(), Value::from(list));
        }
        let is_on = |word: String| ["1", "true", "yes", "on"].contains(&&*word.to_lowercase());
        settings.insert(
            "no-index".to_owned(),
            sources.pip_setting("no-index").is_some_and(is_on).into(),
        );
    }
    fs::write(file, settings.to_string())?;
    // As pip does, it trusts what the system trusts.
    uv.env("UV_CONFIG_FILE", file).env("UV_SYSTEM_CERTS", "1");
    if !sources.certificates.contains_key("SSL_CERT_FILE")
        && let Some(certificates) = sources.pip_setting("cert").and_then(|it| fs::read(it).ok())
    {
        fs::write(file.with_extension("pem"), certificates)?;
        uv.env("SSL_CERT_FILE", file.with_extension("pem"));
    }
    Ok(())
}
