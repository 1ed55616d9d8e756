//! The model that `--writer` names.

use joust_core::Result;
use joust_engine::trial::JudgeSession;
use joust_gateway::{Gateway, Pin};
use joust_pack::{Data, Problem, Unfit};
use joust_patch::curate;

use crate::app::App;

pub type IssueWriter<'a> =
    dyn Fn(&Data, &Data) -> Result<Result<Option<Problem>, Unfit>> + Sync + 'a;

pub struct Writer {
    pin: Pin,
    gateway: Gateway,
}

impl Writer {
    /// `flag` holds no name if the lane's own model is to write.
    pub fn chosen(app: &App, flag: Option<&Option<String>>) -> Result<Option<Self>> {
        let Some(name) = flag else { return Ok(None) };
        let mut model = app.lane().model()?.clone();
        model.name = name.clone().unwrap_or(model.name);
        let gateway = app.lane().gateway(&model).map_err(|error| error.about("the writer"))?;
        Ok(Some(Self { pin: model.pin(), gateway }))
    }

    pub fn session(&self) -> JudgeSession<'_> {
        JudgeSession::new(&self.pin, Some(&self.gateway)).named("the writer")
    }

    pub fn of_issues<'a>(&'a self, app: &'a App) -> Box<IssueWriter<'a>> {
        Box::new(|problem, criteria| {
            curate::writer::rewrite(app.patch()?, &self.session(), problem, criteria)
        })
    }
}
