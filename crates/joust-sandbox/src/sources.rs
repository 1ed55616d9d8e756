//! What an install is told of the user: where packages come from, and nothing else.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{File, Files, RelPath};

/// How the names of such variables begin, in any letter case.
const VARIABLES: [&str; 33] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS",
    "PIP_NO_INDEX",
    "PIP_TRUSTED_HOST",
    "PIP_PROXY",
    "PIP_DEFAULT_TIMEOUT",
    "PIP_TIMEOUT",
    "PIP_RETRIES",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_INDEX_STRATEGY",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_INSECURE_HOST",
    "UV_HTTP_",
    "UV_PYTHON_DOWNLOADS",
    "UV_PYTHON_INSTALL_MIRROR",
    "NPM_CONFIG_REGISTRY",
    "YARN_REGISTRY",
    "YARN_NPM_REGISTRY_SERVER",
    "COREPACK_NPM_REGISTRY",
    "CARGO_REGISTRIES_",
    "CARGO_HTTP_PROXY",
    "GOPROXY",
    "GOPRIVATE",
    "GOSUMDB",
    "GONO",
    "BUNDLE_MIRROR__",
];
/// Each names a file.
const CERTIFICATES: [&str; 7] = [
    "SSL_CERT_FILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "GIT_SSL_CAINFO",
];
const PIP_KEYS: [&str; 9] = [
    "index-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "trusted-host",
    "proxy",
    "cert",
    "timeout",
    "retries",
];
const UV_SETTINGS: &str = ".config/uv/uv.toml";
const UV_KEYS: [&str; 7] = [
    "index",
    "index-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "index-strategy",
    "allow-insecure-host",
];
const NPM_KEYS: [&str; 6] = ["registry", "proxy", "https-proxy", "noproxy", "cafile", "strict-ssl"];
/// These are the user's to set, and not the arena's, whose settings may be a stranger's.
const MORE_VARIABLES: &str = "JOUST_INSTALL_ENV";
const MORE_FILES: &str = "JOUST_INSTALL_FILES";

/// Keeps of a settings file what says where packages come from.
type Filter = fn(&str) -> Option<String>;

/// In the home folder. Such files also hold tokens that can publish.
const SETTINGS: [(&str, Filter); 8] = [
    (".pip/pip.conf", pip),
    (".config/pip/pip.conf", pip),
    (UV_SETTINGS, uv),
    (".npmrc", npm),
    (".cargo/config.toml", cargo),
    (".config/go/env", by_variable),
    (".bundle/config", by_variable),
    (".m2/settings.xml", maven),
];

#[derive(Default)]
pub struct Sources {
    pub variables: BTreeMap<String, String>,
    /// By the variable that names each.
    pub certificates: BTreeMap<String, PathBuf>,
    /// What the install's home folder holds.
    pub home: Files,
    /// Indexes and certificates on this machine, which the variables and the files name.
    pub local: Vec<PathBuf>,
}

impl Sources {
    pub fn of_user() -> Self {
        let listed = |name| env::var(name).unwrap_or_default();
        let more = listed(MORE_VARIABLES);
        let mut variables = BTreeMap::new();
        let mut certificates = BTreeMap::new();
        for (name, value) in env::vars_os() {
            let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) else { continue };
            if CERTIFICATES.contains(&name.as_str()) {
                let file = fs::canonicalize(value).ok().filter(|file| file.is_file());
                certificates.extend(file.map(|file| (name, file)));
            } else if is_source(&name) || more.split(',').any(|listed| listed.trim() == name) {
                variables.insert(name, value);
            }
        }

        let folder = env::home_dir().unwrap_or_default();
        let mut texts = BTreeMap::new();
        let read = |path: &Path, filter: Filter| filter(&fs::read_to_string(path).ok()?);
        for (name, filter) in SETTINGS {
            let moved = match name {
                ".cargo/config.toml" => {
                    env::var_os("CARGO_HOME").map(|it| Path::new(&it).join("config.toml"))
                }
                ".config/pip/pip.conf" => env::var_os("PIP_CONFIG_FILE").map(PathBuf::from),
                ".npmrc" => env::var_os("NPM_CONFIG_USERCONFIG").map(PathBuf::from),
                _ => None,
            };
            let text = read(&moved.unwrap_or_else(|| folder.join(name)), filter);
            texts.extend(text.map(|text| (RelPath::known(name), text)));
        }
        // pip lets the newer place override this one, as both do the machine's.
        if let Some(text) = read("/etc/pip.conf".as_ref(), pip) {
            texts.entry(RelPath::known(SETTINGS[0].0)).or_insert(text);
        }
        let local =
            variables.values().chain(texts.values()).flat_map(|text| local_paths(text)).collect();
        let mut home =
            Files::from_iter(texts.into_iter().map(|(name, text)| (name, File::plain(text))));
        for name in listed(MORE_FILES).split(',').flat_map(|name| name.trim().parse::<RelPath>()) {
            home.extend(fs::read(folder.join(&name)).ok().map(|bytes| (name, File::plain(bytes))));
        }
        Self { variables, certificates, home, local }
    }

    /// The text of the user's uv.toml, as far as it says where packages come from.
    pub fn uv_settings(&self) -> &str {
        self.text(UV_SETTINGS)
    }

    /// One of pip's settings, from its variable or else from its files.
    pub fn pip_setting(&self, key: &str) -> Option<String> {
        let variable = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        let certificate = self.certificates.get(&variable).map(|file| file.display().to_string());
        let in_file = |name| {
            let kept = by_key(self.text(name), |line| pip_key(line).as_deref() == Some(key))?;
            let lines = Vec::from_iter(kept.lines().filter(|line| !line.starts_with('[')));
            let last = lines.iter().rposition(|line| !line.starts_with(char::is_whitespace))?;
            Some(lines[last..].join(" ").split_once(['=', ':'])?.1.trim().to_owned())
        };
        let in_files = || in_file(SETTINGS[1].0).or_else(|| in_file(SETTINGS[0].0));
        self.variables.get(&variable).cloned().or(certificate).or_else(in_files)
    }

    fn text(&self, name: &str) -> &str {
        let file = self.home.get(&RelPath::known(name));
        file.and_then(|file| str::from_utf8(file.bytes()).ok()).unwrap_or_default()
    }
}

fn is_source(name: &str) -> bool {
    let name = name.to_uppercase();
    (VARIABLES.iter().any(|start| name.starts_with(start)) || name == "UV_INDEX")
        && !name.ends_with("_TOKEN")
}

fn local_paths(text: &str) -> Vec<PathBuf> {
    let text = text.replace("</", "<");
    let words = text.split(|it: char| it.is_whitespace() || "\"'=,|<>".contains(it));
    let paths = words.map(|word| PathBuf::from(word.rsplit("file://").next().unwrap_or(word)));
    paths.filter(|path| path.is_absolute() && path.parent().is_some() && path.exists()).collect()
}

/// The lines of an INI file whose keys are wanted, with their headings and their continuations.
fn by_key(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
    let mut is_kept = false;
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| {
        if line.starts_with(|it: char| !it.is_whitespace()) {
            is_kept = line.starts_with('[') || is_wanted(line);
        }
        is_kept
    });
    Some(lines.map(|line| format!("{line}\n")).collect())
}

fn pip_key(line: &str) -> Option<String> {
    Some(line.split_once(['=', ':'])?.0.trim().to_lowercase().replace('_', "-"))
}

fn pip(text: &str) -> Option<String> {
    by_key(text, |line| pip_key(line).is_some_and(|key| PIP_KEYS.contains(&key.as_str())))
}

fn uv(text: &str) -> Option<String> {
    let mut settings: toml::Table = text.parse().ok()?;
    if let Some(toml::Value::Table(for_pip)) = settings.remove("pip") {
        settings.extend(for_pip);
    }
    settings.retain(|key, _| UV_KEYS.contains(&key));
    Some(settings.to_string())
}

fn npm(text: &str) -> Option<String> {
    let is_wanted = |line: &&str| {
        let key = line.split_once('=').unwrap_or_default().0.trim();
        NPM_KEYS.contains(&key) || (key.starts_with('@') && key.ends_with(":registry"))
    };
    Some(text.lines().filter(is_wanted).map(|line| format!("{line}\n")).collect())
}

fn by_variable(text: &str) -> Option<String> {
    by_key(text, is_source)
}

fn cargo(text: &str) -> Option<String> {
    let mut settings: toml::Table = text.parse().ok()?;
    settings.retain(|key, _| ["source", "registries", "http"].contains(&key));
    let registries = settings.get_mut("registries").and_then(toml::Value::as_table_mut);
    for (_, registry) in registries.into_iter().flatten() {
        registry.as_table_mut()?.retain(|key, _| key == "index" || key == "protocol");
    }
    Some(settings.to_string())
}

fn maven(text: &str) -> Option<String> {
    let mut parts = text.split("<!--");
    let first = parts.next();
    let text = String::from_iter(
        first.into_iter().chain(parts.filter_map(|part| Some(part.split_once("-->")?.1))),
    );
    let element = |name: &str| {
        let inside = text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0;
        Some(format!("<{name}>{inside}</{name}>"))
    };
    Some(format!(
        "<settings>{}</settings>\n",
        String::from_iter(["mirrors", "proxies"].into_iter().filter_map(element))
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_settings_file_keeps_its_index_and_loses_its_tokens() {
        let cases: [(Filter, &str, &str); 6] = [
            (
                pip,
                "\u{feff}[global]\r\nclient-cert = /SECRET\r\nExtra_Index_URL =\r\n  https://a\r\n  https://b\r\n",
                "[global]\nExtra_Index_URL =\n  https://a\n  https://b\n",
            ),
            (
                npm,
                "registry=https://a\n //a/:_authToken=SECRET\n@x:registry = https://b\n_auth=SECRET\n",
                "registry=https://a\n@x:registry = https://b\n",
            ),
            (by_variable, "GOAUTH=SECRET\nGOPROXY=https://a\n", "GOPROXY=https://a\n"),
            (
                by_variable,
                "---\nBUNDLE_GITHUB__COM: SECRET\nBUNDLE_MIRROR__ALL: https://a\n",
                "BUNDLE_MIRROR__ALL: https://a\n",
            ),
            (
                cargo,
                "registry.token = 'SECRET'\n[registries.a]\nindex = 'https://a'\ntoken = 'SECRET'",
                "[registries.a]\nindex = \"https://a\"\n",
            ),
            (
                maven,
                "<settings><!-- <mirrors> --><servers>SECRET</servers><mirrors>a</mirrors></settings>",
                "<settings><mirrors>a</mirrors></settings>\n",
            ),
        ];
        for (filter, written, kept) in cases {
            assert_eq!(filter(written).unwrap(), kept);
        }
        assert!(is_source("cargo_registries_a_index") && !is_source("CARGO_REGISTRIES_A_TOKEN"));
    }

    #[test]
    fn only_a_named_path_is_shown_and_never_the_root() {
        let text = "<url>file:///usr/bin</url></usr> index = \"sparse+file:///usr/lib\" https://a/usr / /absent";
        assert_eq!(local_paths(text), ["/usr/bin", "/usr/lib"].map(PathBuf::from));
    }
}
