//! `joust king`

use std::path::PathBuf;

use clap::Subcommand;
use joust_core::{Author, Result, text};

use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
};

#[derive(Subcommand)]
pub enum King {
    /// Seat a lane's first king, without a round
    Bootstrap {
        /// An agent.py, or a folder with one or with an agent.toml [default: the bundled agent]
        bundle: Option<PathBuf>,
        /// Who wrote it
        #[arg(long, value_name = "NAME", default_value = "operator")]
        author: String,
        /// Replace a king that was also seated this way
        #[arg(long)]
        replace: bool,
    },
    /// Show who holds the crown
    Show,
}

impl King {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let app = App::open(global)?;
        let lane = app.lane();
        let king = match self {
            Self::Bootstrap { bundle, author, replace } => lane.bootstrap(
                &app.bundle(bundle.as_deref())?,
                &author.parse::<Author>()?,
                replace,
            )?,
            Self::Show => lane.king()?,
        };
        if global.json {
            output::json(&king);
            return Ok(Exit::Done);
        }
        let how = king.round.map_or("Seated by the operator".to_owned(), |round| {
            format!("Crowned in round {round}")
        });
        say!("The king of lane `{}` is by {}.", lane.name, king.author);
        say!(
            "{how} on {}; {} since.",
            king.since.strftime("%Y-%m-%d"),
            text::count(king.defenses as usize, "defence")
        );
        say!("Bundle {}, in kings/{}.", king.bundle, lane.name);
        Ok(Exit::Done)
    }
}
