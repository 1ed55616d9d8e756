//! A king's image, for the user's own prompt.

use std::path::PathBuf;

use joust_core::{Result, text};
use joust_image::{Answer, ImagePack};
use serde_json::json;

use super::{Hire, Solve};
use crate::{
    Exit,
    cli::Global,
    output::{self, say},
    show,
};

impl Solve {
    pub(super) fn image(&self, global: &Global, hire: &Hire, prompt: &str) -> Result<Exit> {
        let (settings, shop, sandbox) = hire.workshop(&std::path::absolute(".")?)?;
        let pack = ImagePack::new(settings, shop, None)?;
        hire.prepare(&pack, &sandbox)?;
        let (solved, usage) =
            hire.attempt(|attempt| pack.own_work(prompt, &sandbox, &hire.lane().limits, attempt))?;
        let saved = match solved.answer {
            Ok(answer) => self.save(&answer.parse()?)?,
            Err(why) => Err(why),
        };
        match &saved {
            _ if global.json => output::json(&hire.result(
                json!(saved.as_ref().ok().map(|file| json!({ "file": file }))),
                saved.as_ref().err(),
                &usage,
            )),
            Ok(file) => say!("{}", file.display()),
            Err(why) => eprintln!("No image: {}", text::one_line(why, 600)),
        }
        if !global.json {
            eprintln!("Used {}.", show::spent(&usage));
        }
        Ok(Exit::check(saved.is_ok()))
    }

    /// A stranger's agent gets nothing but an image onto the user's disk.
    fn save(&self, answer: &Answer) -> Result<Result<PathBuf, String>> {
        if let Err(why) = answer.decode() {
            return Ok(Err(format!("what the agent gave {why}")));
        }
        let named = || {
            format!("image-{}.{}", answer.sha256().short(), answer.extension().unwrap_or_default())
                .into()
        };
        let file = self.output.clone().unwrap_or_else(named);
        output::file(&file, &answer.image)?;
        Ok(Ok(file))
    }
}
