//! `joust solve`

mod audit;
mod image;
mod patch;
mod work;

use std::path::PathBuf;

use clap::Args;
use joust_client::solve::{Job, KingSession, OwnModel, SolveOptions};
use joust_core::{Error, Result};

use super::init::ModelFlags;
use super::king;
use super::king::ArenaSource;
use crate::exit::Exit;
use crate::flags::Global;
use crate::packs::EXTENSIONS;

#[derive(Args)]
pub struct Solve {
    #[command(flatten)]
    source: ArenaSource,
    /// For an auditor: the folder with your contracts [default: this one]
    #[arg(value_name = "DIR", conflicts_with = "issue")]
    contracts: Option<PathBuf>,
    /// For an auditor: also write its findings here, as SARIF
    #[arg(long, value_name = "FILE", conflicts_with = "issue")]
    sarif: Option<PathBuf>,
    /// For a king that writes patches: an issue's address, or what to do in your own words
    #[arg(long, value_name = "URL_OR_TEXT")]
    issue: Option<String>,
    /// Apply the patch to your working tree
    #[arg(long, requires = "issue")]
    apply: bool,
    /// Push the patch as a new branch, and open a pull request
    #[arg(long, conflicts_with = "apply", requires = "issue")]
    open_pr: bool,
    /// For a king that makes images: what to show
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["issue", "contracts", "sarif"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    prompt: Option<String>,
    /// Where to save the image [default: a new name in this folder]
    #[arg(long, value_name = "FILE", requires = "prompt")]
    output: Option<PathBuf>,
    /// The image model's name on your own server [default: the arena's]
    #[arg(long, value_name = "NAME", requires = "prompt")]
    image_model: Option<String>,
    /// Let pip install a package that the king needs
    #[arg(long, value_name = "REQUIREMENT")]
    install: Vec<String>,
    #[command(flatten)]
    forge: ForgeFlags,
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Args)]
struct ForgeFlags {
    /// The git remote that --open-pr pushes to
    #[arg(long, value_name = "NAME", default_value = "origin")]
    remote: String,
    /// The variable with your token for that remote's forge [default for github.com: GH_TOKEN or GITHUB_TOKEN]
    #[arg(long, value_name = "VARIABLE")]
    token_env: Option<String>,
}

impl Solve {
    pub fn run(self, global: &Global) -> Result<Exit> {
        if self.source.from.is_none() && global.arena.is_none() {
            return Err(Error::input("no arena is named", "add --from with its address or folder"));
        }
        let repository =
            self.issue.as_ref().map(|_| joust_patch::own_work::Repository::here()).transpose()?;
        let (terms, borrowed) = match self.source.borrow(global)? {
            (terms, Ok(borrowed)) => (terms, borrowed),
            (_, Err(unproven)) => return Ok(king::refuse(global, &unproven)),
        };
        let job = match (&self.issue, &self.prompt) {
            (Some(_), _) => Job::Patch,
            (None, Some(_)) => Job::Image,
            (None, None) => Job::Audit,
        };
        let model = OwnModel {
            model: self.model.model()?,
            is_named: self.model.model.is_some(),
            is_given: self.model.model.is_some() || self.model.key_env.is_some(),
            image_name: self.image_model.clone(),
        };
        let options = SolveOptions {
            job,
            model,
            install: &self.install,
            config: &global.config,
            extensions: &EXTENSIONS,
        };
        let session = KingSession::new(terms, borrowed, options)?;
        match (self.issue.as_ref().zip(repository), &self.prompt) {
            (Some((issue, repository)), _) => self.patch(global, &session, issue, &repository),
            (None, Some(prompt)) => self.image(global, &session, prompt),
            (None, None) => self.audit(global, &session),
        }
    }
}
