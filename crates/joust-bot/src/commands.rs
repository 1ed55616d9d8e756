//! What people ask for in comments: a contestant's commitment, and a maintainer's decisions.

use jiff::Timestamp;
use joust_core::lifecycle::EntryStatus;
use joust_core::{Author, Digest, ErrorKind, Result};
use joust_engine::intake;
use joust_forge::arena_repo::Comment;
use serde::{Deserialize, Serialize};

use crate::bot::Pass;
use crate::comment::quoted;
use crate::tracked::TrackedPull;

const CURSOR: &str = "cursor";
const REPLY: &str = "<!-- joust reply -->";

/// The last comment that was read.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    id: u64,
    at: Option<Timestamp>,
}

impl Pass<'_> {
    pub fn obey(&mut self) -> Result<()> {
        let bot = self.bot;
        let ledger = self.bot.ledger();
        let Cursor { id: read, at } = ledger.note(CURSOR)?.unwrap_or_default();
        let since = at.map(|at| at - jiff::SignedDuration::from_secs(1));
        let mut comments =
            bot.with_pages("comments", |pages| bot.arena_repo().comments_since(since, pages))?;
        comments.retain(|comment| comment.id > read);
        for (place, comment) in comments.iter().enumerate() {
            let line = comment.first_line.to_lowercase();
            let words = Vec::from_iter(line.split_whitespace());
            // An edit could backdate a commitment, or put words in a maintainer's mouth.
            let is_command = matches!(words[..], [first, _, ..] if first == "/joust" || bot.host.command_words().contains(&first))
                && comment.created_at == comment.updated_at;
            if let Some((author, number)) =
                comment.user.login.parse().ok().zip(comment.thread()).filter(|_| is_command)
            {
                let reply = match words[1] {
                    "commit" => self.commit(&author, number, &words[2..], comment.created_at)?,
                    verb @ ("approve" | "close" | "retry" | "review") => {
                        self.decide(&author, number, verb, comment)?
                    }
                    _ => None,
                };
                reply.map(|reply| self.reply(number, &reply)).transpose()?;
            }
            if !bot.is_dry && (is_command || place + 1 == comments.len()) {
                ledger
                    .set_note(CURSOR, &Cursor { id: comment.id, at: Some(comment.created_at) })?;
            }
        }
        // Asked now from where it has got to, the forge can answer the next pass for nothing.
        if comments.is_empty() || bot.is_dry { Ok(()) } else { self.obey() }
    }

    /// One for each thread, so that nobody can make the bot flood it. A locked thread gets none.
    fn reply(&self, number: u64, text: &str) -> Result<()> {
        if !self.bot.may_write(1)? {
            return Ok(());
        }
        let replied = self.bot.act("reply", Some(number), text, || {
            self.post(number, None, &format!("{REPLY}\n{text}"))
        });
        match replied {
            Err(error) if error.kind == ErrorKind::Machine => return Err(error),
            Err(error) => self.bot.host.warn(&error.with_fix()),
            Ok(_) => {}
        }
        Ok(())
    }

    fn commit(
        &mut self,
        author: &Author,
        number: u64,
        words: &[&str],
        at: Timestamp,
    ) -> Result<Option<String>> {
        let lanes = &self.bot.lanes;
        let named =
            |name: &&str| lanes.iter().find(|lane| lane.name.as_str().eq_ignore_ascii_case(name));
        let lane = words.get(1).map_or(lanes.first().filter(|_| lanes.len() == 1), named);
        let Some((sha256, lane)) =
            words.first().and_then(|hash| hash.parse::<Digest>().ok()).zip(lane)
        else {
            return Ok(Some("That is no commitment. Write `/joust commit HASH LANE`, with the hash that `joust hash` prints.".to_owned()));
        };
        self.base()?;
        Ok(
            match self.bot.act("commit", Some(number), format!("{author} to {sha256}"), || {
                intake::commit_as_of(lane, author, sha256, at)
            }) {
                Ok(made) => made.map(|made| {
                    format!(
                        "`{author}` is committed to `{sha256}` as of {}.",
                        made.at.strftime("%F %T UTC")
                    )
                }),
                Err(error) if error.kind == ErrorKind::Input => {
                    Some(format!("That was not recorded: {}", quoted(&error.with_fix())))
                }
                Err(error) => return Err(error),
            },
        )
    }

    /// Gives what to tell the maintainer, if nothing came of it.
    fn decide(
        &mut self,
        author: &Author,
        number: u64,
        verb: &str,
        comment: &Comment,
    ) -> Result<Option<String>> {
        let bot = self.bot;
        let known = self.pulls.get(&number).cloned();
        let known = known
            .map_or_else(|| TrackedPull::settled(bot.ledger(), number), |known| Ok(Some(known)))?;
        let Some(mut tracked) =
            known.filter(|known| known.taken.is_some() && known.pull.merged_at.is_none())
        else {
            return Ok(None);
        };
        let Some(lane) = tracked.taken.as_ref().and_then(|taken| bot.lane(&taken.lane)) else {
            return Ok(None);
        };
        match bot.arena_repo().may_write(author) {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(error) if error.kind == ErrorKind::Machine => return Err(error),
            Err(error) => {
                bot.host.warn(&format!(
                    "{author}'s command is ignored: {}; see `joust doctor`",
                    error.message
                ));
                return Ok(None);
            }
        }
        let state = lane.state()?;
        let listed = tracked.taken.as_ref().and_then(|taken| taken.listed(&state));
        let rest = Vec::from_iter(comment.first_line.split_whitespace().skip(2)).join(" ");
        let by = format!("by {author}");
        match (verb, listed.map(|listed| (listed.status, &listed.entry))) {
            ("approve", Some((EntryStatus::Review, entry))) => {
                let is_named = rest.len() >= 7 && rest.bytes().all(|byte| byte.is_ascii_hexdigit());
                let is_later = listed.is_some_and(|listed| {
                    listed.entered_at.as_second() > comment.created_at.as_second()
                });
                if (is_named && !entry.bundle.to_string().starts_with(&rest.to_lowercase()))
                    || (!is_named && is_later)
                {
                    return Ok(Some(format!(
                        "That approved nothing, as the bundle is now `{}`.",
                        entry.bundle.short()
                    )));
                }
                bot.act("approve", Some(number), by, || intake::approve(lane, &entry.entry))?;
            }
            ("close", Some((EntryStatus::Review, entry))) => {
                bot.act("reject", Some(number), by, || {
                    intake::reject(lane, &entry.entry, Some(rest).filter(|rest| !rest.is_empty()))
                })?;
            }
            ("close", Some((status, _))) if status.is_open() => self.withdraw(&tracked)?,
            ("retry" | "review", Some((EntryStatus::Held, _))) => {
                bot.act("retry", Some(number), by, || bot.want_round(lane))?;
            }
            (
                "retry" | "review",
                None | Some((EntryStatus::Invalid | EntryStatus::Withdrawn, _)),
            ) => {
                let reopened = bot.act("retry", Some(number), by, || {
                    bot.pace().and_then(|()| bot.arena_repo().set_open(number, true))
                });
                if let Err(error) = reopened {
                    return if error.kind == ErrorKind::Machine {
                        Err(error)
                    } else {
                        Ok(Some(format!("It cannot be opened again: {}", quoted(&error.message))))
                    };
                }
                // Its refusal must not be announced again before it has been screened again.
                tracked.head = String::new();
                tracked.taken = None;
                self.is_unfinished = true;
                self.keep(tracked)?;
            }
            _ => {}
        }
        Ok(None)
    }
}
