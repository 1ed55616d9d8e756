//! What one bundle runs on: the lane's Python, and the packages that its lock pins.

use std::collections::BTreeMap;
use std::path::PathBuf;

use joust_core::{Bundle, File, Files, RelPath, Result};

use super::lock::Lock;
use super::node::{self, MODULES, Node};
use super::{MOST_MB, python};
use crate::python::Environment;

pub struct Runtime {
    pub python: Environment,
    has_wheels: bool,
    /// With the folder that holds its `node_modules`.
    node: Option<(Node, PathBuf)>,
}

impl Runtime {
    /// May use the network; quick once that is cached. An error of input is the bundle's own doing.
    pub fn of(lanes: &Environment, bundle: &Bundle) -> Result<Self> {
        Self::of_lock(lanes, &Lock::of(bundle)?.unwrap_or_default(), MOST_MB)
    }

    pub(super) fn of_lock(lanes: &Environment, lock: &Lock, most_mb: u64) -> Result<Self> {
        let has_wheels = !lock.python.is_empty();
        let python = match has_wheels {
            true => python::install(lanes, &lock.python, lock.age, most_mb)?,
            false => lanes.clone(),
        };
        let node = lock.node.as_ref().map(|packages| {
            let node = Node::find(lanes)?;
            node::install(lanes, &node, packages, lock.age, most_mb).map(|folder| (node, folder))
        });
        Ok(Self { python, has_wheels, node: node.transpose()? })
    }

    /// The folders that hold the bundle's own packages.
    pub fn brought(&self) -> Vec<PathBuf> {
        let wheels = self.has_wheels.then(|| self.python.venv.clone());
        wheels.into_iter().chain(self.node.iter().map(|(_, folder)| folder.clone())).collect()
    }

    /// The bundle's folder, as the agent finds it.
    pub fn files(&self, bundle: &Bundle) -> Files {
        let mut files = bundle.files.clone();
        if let Some((_, folder)) = &self.node {
            files.retain(|path, _| !path.as_str().starts_with("node_modules/"));
            let target = folder.join(MODULES).display().to_string();
            files.insert(RelPath::known(MODULES), File::Symlink { target });
        }
        files
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.python.variables();
        if let Some((node, folder)) = &self.node {
            let path = variables.entry("PATH".to_owned()).or_default();
            let programs = node.program.parent().unwrap_or(&node.program).display();
            *path += &format!(":{programs}:{}", folder.join(MODULES).join(".bin").display());
        }
        variables
    }

    /// What the sandbox must show.
    pub fn tools(&self) -> Vec<PathBuf> {
        let node = self.node.iter().flat_map(|(node, folder)| [node.tools(), vec![folder.clone()]]);
        self.python.tools().into_iter().chain(node.flatten()).collect()
    }
}
