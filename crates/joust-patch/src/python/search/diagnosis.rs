//! Reads, in what failed, what the environment lacks.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::requirements::{name, normal};

/// Modules whose packages go by another name.
const PACKAGES: &str = "attr/attrs bs4/beautifulsoup4 Crypto/pycryptodome cv2/opencv-python-headless \
    dateutil/python-dateutil docx/python-docx dotenv/python-dotenv fitz/pymupdf git/gitpython \
    google.protobuf/protobuf grpc/grpcio jose/python-jose jwt/pyjwt magic/python-magic \
    multipart/python-multipart MySQLdb/mysqlclient nacl/pynacl OpenSSL/pyopenssl PIL/pillow \
    pkg_resources/setuptools distutils/setuptools pptx/python-pptx psycopg2/psycopg2-binary \
    rest_framework/djangorestframework serial/pyserial skimage/scikit-image sklearn/scikit-learn \
    socks/pysocks yaml/pyyaml zmq/pyzmq zope.interface/zope-interface";
/// The options, settings, fixtures and marks that a plug-in brings, by how their names begin.
const PLUGINS: &str = "cov/pytest-cov n/pytest-xdist numprocesses/pytest-xdist dist/pytest-xdist \
    worker/pytest-xdist timeout/pytest-timeout asyncio/pytest-asyncio anyio/anyio trio/pytest-trio \
    benchmark/pytest-benchmark reruns/pytest-rerunfailures flaky/pytest-rerunfailures env/pytest-env \
    mocker/pytest-mock httpbin/pytest-httpbin httpserver/pytest-httpserver httpx/pytest-httpx \
    freezer/pytest-freezer requests/requests-mock subtests/pytest-subtests snapshot/syrupy fs/pyfakefs \
    django/pytest-django db/pytest-django ds/pytest-django aiohttp/pytest-aiohttp";
/// Part of other Pythons or other systems. A package of such a name is a stranger's.
const BUILT_IN: &str = "asynchat asyncore cgi compression annotationlib graphlib imp msvcrt nt parser pipes \
    smtpd telnetlib tkinter tomllib winreg zoneinfo";

static MODULE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"No module named|[Cc]ould not import|No package metadata was found for|Error importing plugin";
    Regex::new(&format!(r#"(?:{forms}) \\?['"]?([A-Za-z][\w.-]*\w)"#))
        .expect("the pattern is valid")
});
static PLUGIN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"unrecognized arguments: (.*)",
        r"Unknown config option: (\w+)",
        r"fixture '(\w+)' not found",
        r"'(\w+)' not found in `markers`",
        r"Unknown pytest\.mark\.(\w+)",
        r"(async) def functions? (?:are not natively supported|and no async plugin)",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});
static REQUIRED_PLUGINS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"Missing required plugins: (.*)").expect("the pattern is valid"));

fn paired(pairs: &'static str, key: &str) -> Option<&'static str> {
    pairs
        .split(' ')
        .filter_map(|pair| pair.split_once('/'))
        .find(|(it, _)| *it == key)
        .map(|(_, it)| it)
}

pub fn missing_modules(text: &str) -> BTreeSet<&str> {
    MODULE.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// Of the requirements that the project names somewhere, the one that has this module.
pub fn known_package<'a>(module: &str, known: &'a [String]) -> Option<&'a String> {
    let top = module.split('.').next().unwrap_or(module);
    let plain = normal(top);
    let forms = ["python-@", "py@", "@-python", "@-py", "django-@", "@-binary"]
        .map(|form| form.replace('@', &plain));
    let listed =
        [module, top].map(|module| paired(PACKAGES, module).unwrap_or_default().to_owned());
    let mut names = listed.into_iter().chain([normal(module), plain.clone()]).chain(forms);
    names.find_map(|wanted| known.iter().find(|requirement| name(requirement) == wanted))
}

/// The package that most likely has a module of which the project says nothing.
pub fn guessed_package(module: &str) -> Option<String> {
    let top = module.split('.').next().unwrap_or(module);
    let is_plain = module == top && !BUILT_IN.split(' ').any(|it| it == top);
    paired(PACKAGES, module).map(str::to_owned).or_else(|| is_plain.then(|| normal(top)))
}

/// The pytest plug-ins that the text asks for.
pub fn missing_plugins(text: &str, known: &[String]) -> BTreeSet<String> {
    let mut plugins = BTreeSet::new();
    for said in PLUGIN.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next())
    {
        let is_option = |word: &&str| word.starts_with('-') || !said.as_str().starts_with('-');
        for word in said.as_str().split_whitespace().filter(is_option) {
            let word = normal(word.trim_start_matches('-'));
            let first = word.split(['-', '=']).next().unwrap_or_default();
            let first = if first == "async" { "asyncio" } else { first };
            let is_for = |it: &&String| {
                name(it).split('-').any(|part| part == first) && name(it).contains("pytest")
            };
            plugins.extend(
                paired(PLUGINS, first)
                    .map(str::to_owned)
                    .or_else(|| known.iter().find(is_for).map(|it| name(it))),
            );
        }
    }
    for found in REQUIRED_PLUGINS.captures_iter(text) {
        plugins.extend(found[1].split(',').map(name));
    }
    plugins
}

/// Those of the requirements whose names the text holds.
pub fn mentioned<'a>(
    text: &str,
    requirements: impl IntoIterator<Item = &'a String>,
) -> Vec<&'a String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let words = BTreeSet::from_iter(words.map(|word| normal(word.trim_end_matches('.'))));
    requirements.into_iter().filter(|requirement| words.contains(&name(requirement))).collect()
}
