//! `joust calibrate`

use std::path::PathBuf;

use clap::Args;
use joust_audit::calibrate::{Calibration, Tally};
use joust_core::{Error, Result, text};
use joust_engine::{Bench, Progress};
use joust_gateway::{Gateway, Model};
use joust_pack::Judge;
use serde_json::json;

use super::init::ModelFlags;
use crate::{
    Exit,
    app::App,
    cli::Global,
    output::{self, say},
    progress::Bars,
    show,
};

#[derive(Args)]
pub struct Calibrate {
    /// Known and reported findings, with a label for each known one
    file: PathBuf,
    /// Measure the lane's judge. With neither this nor --model, the matcher is measured
    #[arg(long, conflicts_with_all = ["model", "key_env"])]
    judge: bool,
    #[command(flatten)]
    model: ModelFlags,
}

impl Calibrate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (calibration, model) = (Calibration::read(&self.file)?, self.chosen(global)?);
        let judge = model
            .map(|model| Gateway::new(&model).map(|gateway| (model.pin(), gateway)))
            .transpose()?;
        let bench = judge.as_ref().map(|(pin, gateway)| Bench::new(pin, Some(gateway)));
        Bars.begin("Matching", calibration.projects.len());
        let mut rows = Vec::new();
        for project in &calibration.projects {
            let (tally, failure) =
                project.measure(bench.as_ref().map(|bench| bench as &dyn Judge))?;
            rows.push((text::one_line(&project.project_id, 200), tally, failure));
            Bars.advance();
        }
        Bars.end();

        let total = Tally::sum(rows.iter().map(|row| row.1));
        let by =
            bench.as_ref().map_or("matcher".to_owned(), |bench| format!("judge {}", bench.name()));
        let figures = |tally: &Tally| {
            let mut fields = json!(tally);
            (fields["precision"], fields["recall"]) =
                (json!(tally.precision()), json!(tally.recall()));
            fields
        };
        if global.json {
            let project = |(id, tally, failure): &(String, Tally, Option<String>)| {
                let mut fields = figures(tally);
                (fields["project_id"], fields["failure"]) = (json!(id), json!(failure));
                fields
            };
            let mut result = figures(&total);
            (result["graded_by"], result["labelled_by"]) =
                (json!(by), json!(calibration.labelled_by));
            result["projects"] = rows.iter().map(project).collect();
            result["usage"] = json!(bench.as_ref().map(Bench::usage));
            output::json(&result);
            return Ok(Exit::Done);
        }
        let share =
            |share: Option<f64>| share.map_or("none".to_owned(), |share| format!("{share:.2}"));
        let row = |(id, tally, failure): &(String, Tally, Option<String>)| {
            let [labelled, right, wrong, partial] =
                [tally.labelled, tally.right, tally.wrong, tally.partial]
                    .map(|count| count.to_string());
            [
                id.clone(),
                labelled,
                right,
                wrong,
                partial,
                text::one_line(failure.as_deref().unwrap_or_default(), 200),
            ]
        };
        output::table(
            ["project", "labelled", "right", "wrong", "partial", ""],
            rows.iter().map(row),
        );
        say!(
            "\nThe {by} has precision {} and recall {}.",
            share(total.precision()),
            share(total.recall())
        );
        calibration
            .labelled_by
            .inspect(|whom| say!("The file is {}-labelled.", text::one_line(whom, 80)));
        bench.inspect(|bench| say!("Used {}.", show::spent(&bench.usage())));
        Ok(Exit::Done)
    }

    fn chosen(&self, global: &Global) -> Result<Option<Model>> {
        if !self.judge {
            return self.model.model.as_ref().map(|_| self.model.model()).transpose();
        }
        let none = || {
            Error::input(
                "the lane has no judge",
                "name one with --model, or add `judge` to the lane",
            )
        };
        App::open(global)?.lane().config().judge.clone().map(Some).ok_or_else(none)
    }
}
