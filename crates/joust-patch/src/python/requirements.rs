//! pip's requirement lines and files.

use std::path::{Path, PathBuf};

use fs_err as fs;
use joust_core::{Error, Result, text};
pub use joust_pack::python::normal;

pub fn name(requirement: &str) -> String {
    normal(
        requirement
            .trim()
            .split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c))
            .next()
            .unwrap_or_default(),
    )
}

/// The names in `package[these, ones]`.
pub fn extras(requirement: &str) -> impl Iterator<Item = String> {
    let inside =
        requirement.split(';').next().and_then(|text| text.split_once('[')?.1.split_once(']'));
    inside.into_iter().flat_map(|(names, _)| names.split(',')).map(normal)
}

/// What some requirement files ask for, with the files they include.
#[derive(Default)]
pub struct RequirementSet {
    pub wanted: Vec<String>,
    pub pins: Vec<String>,
    /// From lines that install the project itself, such as `-e .[test]`.
    pub extras: Vec<String>,
    seen: Vec<(PathBuf, bool)>,
}

impl RequirementSet {
    pub fn read(&mut self, checkout: &Path, file: &Path, as_pins: bool) -> Result<()> {
        let shown = file.strip_prefix(checkout).unwrap_or(file).display();
        let outside = || {
            Error::input(
                format!("the requirement file `{shown}` is not in the repository"),
                "check its name",
            )
        };
        let real = fs::canonicalize(file)
            .ok()
            .filter(|real| real.starts_with(checkout))
            .ok_or_else(outside)?;
        if self.seen.contains(&(real.clone(), as_pins)) {
            return Ok(());
        }
        self.seen.push((real.clone(), as_pins));
        let bytes = fs::read(&real)?;
        let joined = text::utf8(&bytes)
            .map_err(|error| error.about(&shown))?
            .replace("\r\n", "\n")
            .replace("\\\n", " ");
        for line in joined.lines() {
            // Hashes go too: pip takes them for every package or for none.
            let line = format!(" {}", line.replace('\t', " "));
            let line = [" #", " --hash"]
                .iter()
                .fold(line.as_str(), |line, mark| line.split(mark).next().unwrap_or_default())
                .trim();
            let after = |flags: [&str; 2]| {
                flags
                    .iter()
                    .find_map(|flag| line.strip_prefix(flag))
                    .map(|rest| rest.trim_start_matches([' ', '=']))
            };
            if let Some(other) = after(["--requirement", "-r"]) {
                self.read(checkout, &real.with_file_name(other), as_pins)?;
            } else if let Some(other) = after(["--constraint", "-c"]) {
                self.read(checkout, &real.with_file_name(other), true)?;
            } else {
                self.add(after(["--editable", "-e"]).unwrap_or(line), as_pins);
            }
        }
        Ok(())
    }

    fn add(&mut self, line: &str, as_pin: bool) {
        if line.starts_with('.') || line.starts_with("file:") {
            self.extras.extend(extras(line));
        } else if line.is_empty() || line.starts_with('-') {
            // Index options are the operator's to set, in pip's own configuration.
        } else if as_pin {
            // pip refuses extras in a constraint.
            let bare = line
                .split_once('[')
                .and_then(|(name, rest)| Some(format!("{name}{}", rest.split_once(']')?.1)));
            self.pins.push(bare.unwrap_or_else(|| line.to_owned()));
        } else {
            self.wanted.push(line.to_owned());
        }
    }
}
