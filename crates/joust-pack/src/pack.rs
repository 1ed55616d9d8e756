//! What every pack does.

use std::any::Any;
use std::path::Path;

use joust_core::{Bundle, Digest, Result};
use joust_sandbox::Sandbox;

use crate::agent;
use crate::data::Data;
use crate::found::PoolItem;
use crate::info::PackInfo;
use crate::origin::{AgentsPart, Tracing};
use crate::problem::Problem;
use crate::python::Environment;
use crate::task::Task;

pub trait Pack: Any + Send + Sync {
    fn info(&self) -> &PackInfo;

    /// Lists the problems in a pool.
    fn find(&self, pool: &Path) -> Result<Vec<PoolItem>>;

    fn read(&self, found: &PoolItem) -> Result<Problem>;

    /// Brings what one problem needs from the network into the cache.
    fn fetch(&self, problem: &Data) -> Result<()>;

    /// Builds what one problem needs. May use the network; quick once that is cached.
    fn prepare(&self, problem: &Data) -> Result<Box<dyn Task + '_>>;

    /// What agents run on. May use the network; quick once that is cached.
    fn agents_python(&self) -> Result<Environment>;

    /// Fetches what its graders need and proves that they are there, before a model is paid.
    /// Describes them, if they are more than joust itself.
    fn prepare_graders(&self) -> Result<Option<String>>;

    /// An answer that is known to be right.
    fn reference(&self, problem: &Data) -> Result<Data>;

    fn agents_part(&self, tracing: &Tracing) -> Result<AgentsPart>;
}

impl dyn Pack {
    /// Builds the agents' environment, proves that it works, and names it.
    pub fn prepare_agents(&self, sandbox: &Sandbox) -> Result<Digest> {
        let python = self.agents_python()?;
        python.check(sandbox).map(|()| python.digest)
    }

    /// Whether the pack knows how to start this bundle.
    pub fn accepts(&self, bundle: &Bundle) -> Result<()> {
        let info = self.info();
        agent::check_starts(bundle, info.entry_point)?;
        info.extras.check_bundle.map_or(Ok(()), |check| check(bundle))
    }
}
