//! Grades one image: its validity, then its facts.

use image::RgbImage;
use joust_core::{Grade, Limits, Result, Score, ladder};
use joust_pack::{Data, GradeOutput, Judge};
use serde::{Deserialize, Serialize};

use crate::colour::Corners;
use crate::facts::{self, Check};
use crate::programs::ProgramRunner;
use crate::vision::Detection;
use crate::{Answer, ImagePack, Key, judge, lettering, validity};

#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    pub prompt: String,
    /// `None` if the image is invalid.
    pub(crate) likeness: Option<u64>,
    pub checks: Vec<Check>,
    pub(crate) detections: Vec<Detection>,
    pub(crate) signs: Vec<Corners>,
}

impl ImagePack {
    pub(crate) fn grade(
        &self,
        key: &Key,
        answer: &Answer,
        limits: &Limits,
        judge: Option<&dyn Judge>,
    ) -> Result<GradeOutput> {
        let mut evidence = Evidence { prompt: key.prompt.clone(), ..Evidence::default() };
        let valid = answer.decode().and_then(|image| Ok((validity::likeness(&image)?, image)));
        let mut grade = match valid {
            Err(why) => Grade::zero(format!("the image is invalid: it {why}")),
            Ok(_) if answer.not_generated => Grade::zero(
                "the image is invalid: it is not one that the model generated in this trial"
                    .to_owned(),
            ),
            Ok((likeness, image)) => {
                evidence.likeness = Some(likeness);
                self.check_facts(key, &image, limits, judge, &mut evidence)?
            }
        };
        grade
            .metrics
            .insert(ladder::VALID.to_owned(), Score::from(evidence.likeness.is_some()).into());
        grade.graded_by = Some("image graders".to_owned());
        Ok(GradeOutput { grade, evidence: Data::of(&evidence), doubtful: false })
    }

    fn check_facts(
        &self,
        key: &Key,
        image: &RgbImage,
        limits: &Limits,
        judge: Option<&dyn Judge>,
        evidence: &mut Evidence,
    ) -> Result<Grade> {
        let needs = &key.requirements;
        let folder = tempfile::tempdir()?;
        let runner = ProgramRunner { arena: &self.shop.arena, seconds: limits.grade_seconds };
        let mut seen = self.look(&runner, folder.path(), key, image)?;
        let found = seen.detections();
        let checks = &mut evidence.checks;
        checks.extend(needs.objects.iter().flat_map(|object| facts::object(object, &found)));
        checks.extend(
            needs
                .relations
                .iter()
                .map(|it| facts::placement(it, &found, image.dimensions().into())),
        );
        if !needs.text.is_empty() {
            let readings = lettering::read(&runner, folder.path(), image, &seen.signs)?;
            checks.extend(needs.text.iter().map(|wanted| lettering::check(wanted, &readings)));
        }
        if self.settings.checklist && !needs.questions.is_empty() {
            match judge::checklist(judge, image, &needs.questions)? {
                Ok(answered) => checks.extend(answered),
                Err(why) => {
                    evidence.likeness = None;
                    return Ok(Grade::zero(format!("the image is invalid: the judge {why}")));
                }
            }
        }
        let failed = Vec::from_iter(
            checks
                .iter()
                .filter(|check| !check.passed)
                .map(|check| format!("{}: {}", check.label, check.detail)),
        );
        let grade = Grade {
            score: facts::mean(checks).try_into().expect("a usable problem has a check"),
            metrics: seen
                .preference
                .map(|score| (ladder::PREFERENCE.to_owned(), score.into()))
                .into_iter()
                .collect(),
            reason: (!failed.is_empty()).then(|| failed.join("; ")),
            graded_by: None,
        };
        evidence.detections = found;
        evidence.signs = seen.signs;
        Ok(grade)
    }
}
