//! A practice duel with the king, under the lane's own rule. It decides nothing.

use joust_core::{
    Bundle, Digest, Error, ErrorKind, ProblemId, Result, Trial, draw,
    rule::{Duel, Pair, Rule, Stakes, Summary, Verdict, verdicts},
};
use joust_ledger::PoolProblem;

use crate::{Engine, Ready, Selection, funds::Funds, practice, secrets::random};

pub struct Sparring {
    pub rule: Rule,
    /// What a round on these problems would have said.
    pub verdict: Verdict,
    pub summary: Summary,
    /// The bundle's and the king's, in draw order.
    pub trials: Vec<[Trial; 2]>,
    pub set_aside: Vec<(ProblemId, String)>,
}

impl Sparring {
    pub fn mean_score(&self) -> Option<f64> {
        let scores = self.trials.iter().filter_map(|[own, _]| Some(own.score?.get()));
        (!self.trials.is_empty()).then(|| scores.sum::<f64>() / self.trials.len() as f64)
    }
}

impl Engine<'_> {
    /// Draws from the selected practice problems, and verifies only those that it comes to.
    pub fn against_king(
        &self,
        bundle: &Bundle,
        selection: &Selection,
        max_cost: Option<f64>,
    ) -> Result<Sparring> {
        let (lane, rule) = (&self.lane, self.lane.rule()?);
        let bundles =
            [lane.ledger().put_bundle(bundle)?, lane.ledger().put_bundle(&lane.known_king()?.1)?];
        let mut pool = self.sparring_pool(selection)?;
        draw::shuffle(&random()?, &mut pool, |problem| &problem.id);
        let weight = |problem: &PoolProblem| {
            if matches!(rule, Rule::Margin(_)) { problem.weight } else { 1.0 }
        };
        let heaviest = pool.iter().map(weight).fold(0.0, f64::max);
        let stakes = |cap| Stakes { rate: rule.rate(1, 1), cap, heaviest };
        let (funds, replica) = (Funds::up_to(max_cost), practice::replica()?);

        let mut duel = Duel::new(&rule, stakes(rule.cap(pool.len())));
        let (mut trials, mut set_aside, mut is_paid) = (Vec::new(), Vec::new(), true);
        let passes = rule.replicas() / rule.run_length();
        for (pass, problems) in (0..passes)
            .flat_map(|pass| pool.chunks(self.jobs).map(move |problems| (pass, problems)))
        {
            if duel.decision().is_some() || !is_paid {
                break;
            }
            let mut places = Vec::new();
            for (problem, checked) in problems.iter().zip(self.verify(problems, false)?) {
                match checked.ready {
                    Ok(ready) => places.extend((0..rule.run_length()).map(|run| {
                        (ready.clone(), weight(problem), format!("{replica} {pass} {run}"))
                    })),
                    Err(why) => set_aside.extend((pass == 0).then_some((checked.id, why))),
                }
            }
            let doing = format!(
                "Against the king, after {}",
                joust_core::text::count(trials.len(), "problem")
            );
            let fought = self.each(&doing, &places, |(ready, _, replica)| {
                self.both(ready, bundles, replica, &funds)
            })?;
            is_paid = fought.iter().all(Option::is_some);
            for (([own, king], comparison), (_, weight, _)) in
                fought.into_iter().map_while(|pair| pair).zip(&places)
            {
                let [marks, kings] =
                    [&own, &king].map(|trial| trial.marks().expect("only scored trials finish"));
                duel.take([Pair { comparison, weight: *weight, own: marks, king: kings }]);
                trials.push([own, king]);
            }
        }
        if let Some((id, why)) = set_aside.first().filter(|_| set_aside.len() == pool.len()) {
            let message = format!("no practice problem is usable; `{id}` is set aside: {why}");
            return Err(Error::input(message, "see each one's reason with `joust pool verify`"));
        }
        // Problems that were set aside leave the pool smaller than it seemed.
        if duel.decision().is_none() && is_paid {
            let pairs = duel.pairs().to_vec();
            duel = Duel::new(&rule, stakes(pairs.len()));
            duel.take(pairs);
        }
        trials.truncate(duel.pairs().len());
        let (summary, verdict) = (duel.summary(), verdicts(&[duel])[0]);
        Ok(Sparring { rule, verdict, summary, trials, set_aside })
    }

    fn sparring_pool(&self, selection: &Selection) -> Result<Vec<PoolProblem>> {
        let (mut pool, too_old) = match selection.0.is_empty() {
            true => self.lane.practice_problems()?,
            false => self.lane.within_cutoff(self.lane.problems(selection)?)?,
        };
        self.lane.too_old_note(too_old).inspect(|note| self.progress.warn(note));
        pool.retain(|problem| !problem.held_out);
        let none = || {
            Error::input(
                "those problems are all held out",
                "choose practice problems, which `joust problems` lists",
            )
        };
        Some(pool).filter(|pool| !pool.is_empty()).ok_or_else(none)
    }

    /// With their comparison. `None` if the money ran out.
    fn both(
        &self,
        problem: &Ready,
        bundles: [Digest; 2],
        replica: &str,
        funds: &Funds,
    ) -> Result<Option<([Trial; 2], f64)>> {
        let costs = bundles.map(|bundle| self.lane.reserve_for(&bundle));
        if !funds
            .cover(costs.into_iter().map(|cost| Ok(cost?.unwrap_or(0.0))).sum::<Result<f64>>()?)
        {
            return Ok(None);
        }
        let mut trials = Vec::new();
        for bundle in bundles {
            let tried = self.trial(problem, bundle, replica, true, funds)?;
            match tried.failure {
                None => trials.push(tried.trial),
                Some(error) if error.kind == ErrorKind::Budget => return Ok(None),
                Some(error) => {
                    return Err(Error::machine(format!("a trial is void: {error}"), error.fix));
                }
            }
        }
        let trials: [Trial; 2] = trials.try_into().expect("there is one for each bundle");
        match self.compare(problem, trials.each_ref(), funds) {
            Err(error) if error.kind == ErrorKind::Budget => Ok(None),
            compared => Ok(Some((trials, compared?.comparison))),
        }
    }
}
