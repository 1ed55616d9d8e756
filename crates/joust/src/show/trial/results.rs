//! An evaluation's trials taken together.

use joust_core::text::percent;
use joust_core::{Result, Trial, text};
use joust_engine::practice::Evaluation;
use joust_engine::{Lane, Progress, pool};
use joust_patch::score::weighted_mean;

use super::{metric, warn_of_unscored};
use crate::show::trial::Bars;

/// What to say after the mean score. It also warns of the files that could not be measured.
pub fn quality_summary(lane: &Lane, evaluation: &Evaluation) -> Result<Vec<String>> {
    let trials = || evaluation.trials.iter().map(|(trial, _)| trial);
    trials().try_for_each(|trial| warn_of_unscored(lane, trial))?;
    if evaluation.mean_score().is_none() {
        return Ok(Vec::new());
    }
    let of = |trial: &Trial, name: &str| metric(trial, name).unwrap_or(0.0);
    if lane.config().pack != joust_patch::NAME {
        let mean =
            |name: &str| trials().map(|trial| of(trial, name)).sum::<f64>() / trials().len() as f64;
        let means = Vec::from_iter(
            lane.pack.info().metrics.iter().map(|name| format!("{name} {:.2}", mean(name))),
        );
        let means = (!means.is_empty())
            .then(|| format!("For each problem, on average: {}.", means.join(", ")));
        return Ok(means.into_iter().chain(super::graders(trials())).collect());
    }
    let met = trials().map(|trial| of(trial, "fail_to_pass")).sum::<f64>() / trials().len() as f64;
    let mut lines =
        vec![format!("On average, {} of an issue's requirements are met.", percent(met))];
    if lane.pack.info().has_metric("quality") {
        let pool = pool::by_id(lane)?;
        let mean = |value: &dyn Fn(&Trial) -> Option<f64>| {
            let weighed = trials().map(|trial| Some((value(trial)?, pool[&trial.problem].weight)));
            weighted_mean(weighed.collect::<Option<Vec<_>>>()?)
        };
        // A trial with no answer to measure has no figure for the reference either.
        let reference = |trial: &Trial| {
            metric(trial, "reference_quality").or(pool[&trial.problem].facets.baseline)
        };
        let oracle = mean(&reference).map(|mean| format!(", beside the oracle's {mean:.2}"));
        lines.push(format!(
            "Weighted by difficulty, the score is {:.4} and quality is {:.2} of 30{}.",
            mean(&|trial| Some(trial.score?.get())).unwrap_or(0.0),
            mean(&|trial| Some(of(trial, "quality"))).unwrap_or(0.0),
            oracle.unwrap_or_default()
        ));
    }
    Ok(lines)
}

pub fn warn_of_set_aside(count: usize) {
    if count > 0 {
        let problems = text::count(count, "problem");
        Bars.warn(&format!("{problems} set aside and not scored; `joust pool verify` says why"));
    }
}
