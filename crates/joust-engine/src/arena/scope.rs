//! Which submissions a set of changed files touches.

use joust_core::LaneName;

use crate::arena::config::Config;

#[derive(Default)]
pub struct Scope {
    /// Each submission's lane, and its folder from the arena's.
    pub folders: Vec<(LaneName, String)>,
    /// The files that are in no submission.
    pub outside: Vec<String>,
}

impl Config {
    pub fn scope(&self, changed: &[String]) -> Scope {
        let mut scope = Scope::default();
        for path in changed {
            let climbs = path.split('/').any(|part| ["", ".", ".."].contains(&part));
            let mut lanes = self.lanes.iter().filter(|_| !climbs);
            match lanes.find_map(|(name, lane)| {
                Some((name.clone(), lane.submissions.folder_of(name, path)?))
            }) {
                Some(folder) => scope.folders.push(folder),
                None => scope.outside.push(path.clone()),
            }
        }
        scope.folders.sort();
        scope.folders.dedup();
        scope
    }
}
