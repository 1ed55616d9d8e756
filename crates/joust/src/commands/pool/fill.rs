//! `joust pool fill`

use std::num::NonZeroUsize;
use std::rc::Rc;

use clap::Args;
use jiff::{SignedDuration, Timestamp};
use joust_core::{Error, Result, text};
use joust_engine::pool::build::Terms;
use joust_engine::pool::{self, supply};
use joust_engine::round::retire;
use joust_engine::{Lane, Progress};
use joust_forge::Forge;
use joust_patch::curate::{Git, History, Which};

use super::mint::{self, Minter};
use super::run::Run;
use super::source::Source;
use crate::app::App;
use crate::exit::Exit;
use crate::flags::{Global, Isolation, Jobs};
use crate::progress::Bars;

/// An older fix is fresh for no entry that is still waiting.
const NEW_MERGES: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Args)]
pub struct Fill {
    /// How many held-out problems to have [default: the lane's `pool.held_out`]
    #[arg(long, value_name = "N")]
    held_out: Option<NonZeroUsize>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    isolation: Isolation,
}

struct Repository<'a> {
    typed: &'a str,
    source: Source,
    git: Git,
    name: String,
}

impl Fill {
    pub fn run(self, global: &Global, app: &App) -> Result<Exit> {
        let lane = app.lane();
        let settings = &lane.config().pool;
        pool::check_can_change(lane)?;
        if settings.sources.is_empty() && !settings.retire {
            let fix =
                format!("add `pool = {{ sources = [\"owner/name\"] }}` to `[lanes.{}]`", lane.name);
            return Err(Error::input("the lane has no sources to fill its pool from", fix));
        }
        let wanted = self.held_out.map_or_else(|| supply::wanted(lane), |count| Ok(count.get()))?;
        let jobs = self.jobs.count();
        let runner = self.isolation.runner(lane, jobs)?;
        let sandbox = self.isolation.sandbox(&app.arena)?;
        let minter = Minter { app, sandbox: &sandbox, jobs, writer: None };
        let mut run =
            Run::new(app, Some(&runner), Terms { limit: 0, held_out: 1.0, again: false }, None);
        let mut repositories = Vec::new();
        let is_short = supply::shortfall(lane, wanted)? > 0;
        for typed in settings.sources.iter().map(|typed| typed.trim()).filter(|_| is_short) {
            match Source::read(app, typed).and_then(|source| Ok((source.open(app)?, source))) {
                Ok(((git, name), source)) => {
                    repositories.push(Repository { typed, source, git, name })
                }
                Err(error) => run.fail(typed, error),
            }
        }
        for (repository, share) in repositories.iter().zip(shares(lane, &repositories, wanted)?) {
            run.builder.terms.limit = share;
            build(&mut run, repository)?;
        }
        // A repository that runs out leaves its share to the others.
        while !repositories.is_empty() && supply::shortfall(lane, wanted)? > 0 {
            let mut shares = shares(lane, &repositories, wanted)?.into_iter();
            repositories.retain(|Repository { typed, git, name, .. }| {
                let share = shares.next().unwrap_or(0);
                let due = run.builder.built.added.len() + share;
                run.builder.terms.limit = share;
                if share > 0 {
                    run.take_opened(typed, minter.open(git, name, "HEAD"));
                }
                run.builder.built.added.len() == due
            });
        }
        if settings.retire {
            run.retirement = Some(retire::all_of(lane, &supply::replaced(lane, wanted)?)?);
        }
        run.publish(None)?;
        let exit = run.finish(global, false, mint::print)?;
        match supply::shortfall(lane, wanted)? {
            0 => {}
            short => Bars.warn(&format!(
                "the pool is still {} short; add to the lane's `pool.sources`",
                text::count(short, "problem")
            )),
        }
        Ok(exit)
    }
}

fn build(run: &mut Run, Repository { typed, source, .. }: &Repository) -> Result<()> {
    let since = Timestamp::now() - NEW_MERGES;
    match source {
        // Only a patch lane builds problems from merges.
        _ if run.builder.terms.limit == 0 || run.app.patch().is_err() => {}
        Source::History(place) => {
            run.take(typed, |pack| History::open(pack, place, None, None, since))
        }
        Source::Forge(address) => {
            let forge = Rc::new(Forge::new(&Source::forge(run.app, address))?);
            run.take_pulls(&forge, &address.repo, Which::Closed, since);
        }
    }
    Ok(())
}

/// How many of the missing problems each is to give. Those with the fewest in stock give first.
fn shares(lane: &Lane, repositories: &[Repository], wanted: usize) -> Result<Vec<usize>> {
    let stock = supply::in_stock(lane)?;
    let count = |repository: &Repository| {
        stock.iter().filter(|it| it.facets.repo.eq_ignore_ascii_case(&repository.name)).count()
    };
    let has = Vec::from_iter(repositories.iter().map(count));
    let mut shares = vec![0; has.len()];
    for _ in 0..supply::shortfall(lane, wanted)? {
        let poorest = (0..has.len()).min_by_key(|&index| has[index] + shares[index]);
        poorest.into_iter().for_each(|index| shares[index] += 1);
    }
    Ok(shares)
}
