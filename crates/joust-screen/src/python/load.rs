//! Which of a bundle's Python files are ever loaded.

use joust_core::{EntryPoint, RelPath};

use super::Module;
use super::names::Names;

/// These load code by a name that is worked out as it runs.
const LOADERS: [&str; 6] =
    ["import_module", "__import__", "spec_from_file_location", "run_path", "run_module", "exec"];

/// Where a bundle's Python begins.
pub enum Start<'a> {
    /// The pack imports this file, and calls what it defines.
    Called(&'a EntryPoint),
    /// It imports this file, and makes an object of the class of this name.
    Class(RelPath, String),
    Script(RelPath),
    /// Some other program, which may run any of it.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LoadState {
    Never,
    First,
    Imported,
    /// In a way that hides what of it is used.
    Whole,
}

pub fn loaded(modules: &[Module], names: &Names, start: &Start) -> Vec<LoadState> {
    let first = match start {
        Start::Called(entry) => Some(entry.file),
        Start::Script(path) | Start::Class(path, _) => Some(path.as_str()),
        Start::Unknown => None,
    };
    let Some(first) = modules.iter().position(|module| Some(module.path.as_str()) == first) else {
        return vec![LoadState::Whole; modules.len()];
    };
    let mut loaded = vec![LoadState::Never; modules.len()];
    let mut waiting = vec![first];
    loaded[first] = LoadState::First;
    while let Some(module) = waiting.pop() {
        let uses = &names.uses[module];
        let paths = uses.imports.iter().flat_map(|path| {
            path.match_indices('.').map(|(end, _)| &path[..end]).chain([path.as_str()])
        });
        let imported =
            paths.filter_map(|path| Some((*names.modules.get(path)?, LoadState::Imported)));
        let loads_any = LOADERS.iter().any(|loader| uses.words.contains(loader));
        let named: std::collections::HashSet<_> =
            uses.scripts.iter().filter_map(|path| path.rsplit(['/', ' ']).next()).collect();
        let whole = (0..modules.len())
            .filter(|&other| loads_any || named.contains(modules[other].path.file_name()));
        for (other, how) in imported.chain(whole.map(|other| (other, LoadState::Whole))) {
            if loaded[other] == LoadState::Never {
                loaded[other] = how;
                waiting.push(other);
            }
        }
    }
    loaded
}
