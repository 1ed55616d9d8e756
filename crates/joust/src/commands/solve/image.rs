//! A king's image, for the user's own prompt.

use std::path::{Path, PathBuf};

use joust_client::solve::KingSession;
use joust_core::{Result, text};
use joust_image::{Answer, ImagePack};
use serde::Serialize;

use super::{Solve, work};
use crate::exit::Exit;
use crate::flags::Global;
use crate::output::say;
use crate::{output, show};

#[derive(Serialize)]
struct SavedImage<'a> {
    file: &'a Path,
}

impl Solve {
    pub(super) fn image(
        &self,
        global: &Global,
        session: &KingSession,
        prompt: &str,
    ) -> Result<Exit> {
        let (pack, sandbox) = work::open::<ImagePack>(session, &std::path::absolute(".")?)?;
        work::prepare(session, &*pack, &sandbox)?;
        let (solved, usage) = work::attempt(session, |attempt| {
            pack.own_work(prompt, &sandbox, session.limits(), attempt)
        })?;
        let saved = match solved.answer {
            Ok(answer) => self.save(&answer.parse()?)?,
            Err(why) => Err(why),
        };
        match &saved {
            _ if global.json => output::json(&work::Work::new(
                session,
                saved.as_ref().map(|file| SavedImage { file }),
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
