//! Knows a fix in another copy of its file, whatever that is called and however it is laid out.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use crate::tree::Tree;

/// Lines that vendoring rewrites, or that unrelated files share.
const SKIPPED: [&str; 9] =
    ["import ", "from ", "use ", "package ", "require", "#", "//", "/*", "*"];
const SHORTEST_LINE: usize = 6;
/// A file of fewer characters is not looked for in the whole system.
const DISTINCTIVE_FILE: usize = 400;
/// So many characters of new lines are the fix, whatever is around them.
const DISTINCTIVE_FIX: usize = 200;
/// So many shared characters are a copy, even in a bundle of many files.
const DISTINCTIVE_COPY: usize = 1500;
const SHORTEST_NAME: usize = 6;

#[derive(Clone, Copy)]
enum Change {
    Kept,
    Added,
    Removed,
}

/// Characters of distinct lines, for each `Change`.
type Sizes = [usize; 3];

pub struct FixedFile {
    lines: HashMap<Vec<u8>, Change>,
    sizes: Sizes,
    /// The words that only the fix has. They outlast compiling, and most rewriting.
    names: BTreeSet<String>,
    /// The functions that it changes, as far as their keyword shows them.
    functions: BTreeSet<String>,
    /// How the path of its compiled class would end.
    class: String,
}

/// Without spaces or the punctuation that formatters choose.
fn lines(text: &[u8], mut take: impl FnMut(&[u8])) {
    let mut plain = Vec::new();
    for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start) {
        if !SKIPPED.iter().any(|start| line.starts_with(start.as_bytes())) {
            plain.clear();
            plain.extend(
                line.iter().filter(|it| !it.is_ascii_whitespace() && !b"\"',;".contains(it)),
            );
            if plain.len() >= SHORTEST_LINE {
                take(&plain);
            }
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

/// Each function's lines, by its name. The empty name stands for what comes before the first.
fn functions(text: &str) -> BTreeMap<&str, Vec<Vec<u8>>> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    let mut function = "";
    for line in text.lines().map(str::trim) {
        let mut words = line.split([' ', '(', '<']).take(4);
        let defined = words.find(|word| ["def", "fn", "function", "func"].contains(word));
        function = defined.and_then(|_| words.next()).unwrap_or(function);
        lines(line.as_bytes(), |line| functions.entry(function).or_default().push(line.to_vec()));
    }
    functions
}

fn changed_functions(old: &str, new: &str) -> BTreeSet<String> {
    let [old, new] = [old, new].map(functions);
    let changed = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name));
    changed.map(|name| (*name).to_owned()).collect()
}

impl FixedFile {
    /// `None` if only its comments, imports or layout change.
    pub fn read(fixed: Tree, path: &str) -> Option<Self> {
        Self::of(path, &fixed.base().text(path).unwrap_or_default(), &fixed.text(path)?)
    }

    fn of(path: &str, old: &str, new: &str) -> Option<Self> {
        let [before, after] = [old, new].map(|text| {
            let mut all = Vec::new();
            lines(text.as_bytes(), |line| all.push(line.to_vec()));
            all
        });
        if before == after {
            return None;
        }
        let mut lines = HashMap::from_iter(before.into_iter().map(|line| (line, Change::Removed)));
        for line in HashSet::from_iter(after) {
            lines.entry(line).and_modify(|change| *change = Change::Kept).or_insert(Change::Added);
        }
        let mut sizes = Sizes::default();
        lines.iter().for_each(|(line, change)| sizes[*change as usize] += line.len());
        let known = HashSet::from_iter(words(old));
        let code = new.lines().filter(|line| !SKIPPED.iter().any(|it| line.trim().starts_with(it)));
        let names =
            code.flat_map(words).filter(|it| it.len() >= SHORTEST_NAME && !known.contains(it));
        let package = path.rsplit('/').nth(1).unwrap_or_default();
        let stem = path.rsplit('/').next()?.split('.').next()?;
        let class = format!("{package}/{stem}.class");
        let names = names.map(str::to_owned).collect();
        Some(Self { lines, sizes, names, functions: changed_functions(old, new), class })
    }

    pub fn is_distinctive(&self) -> bool {
        self.sizes.iter().sum::<usize>() >= DISTINCTIVE_FILE
    }

    /// With no new names there is nothing to say that it lacks the fix.
    fn has_names(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        2 * self.names.iter().filter(|name| text.contains(*name)).count() >= self.names.len()
    }

    /// A copy from which the changed functions were cut out lacks the fault, and the fix too.
    fn has_place(&self, bytes: &[u8]) -> bool {
        let text = String::from_utf8_lossy(bytes);
        self.functions.is_empty()
            || self.functions.contains("")
            || words(&text).any(|word| self.functions.contains(word))
    }

    /// A later release may have rewritten the fix, so a copy that has lost the fault counts too.
    fn is_in_source(&self, bytes: &[u8], found: Sizes, size: usize) -> bool {
        let [kept, added, removed] = self.sizes;
        let [has_kept, has_added, has_removed] = found;
        if added >= DISTINCTIVE_FIX && 5 * has_added >= 4 * added {
            return true;
        }
        let shared = has_kept + has_added + has_removed;
        let is_copy = shared >= DISTINCTIVE_COPY
            || (5 * shared >= 2 * (kept + added) && 5 * shared >= 2 * size && shared > 0);
        let only_reorders = added + removed == 0;
        let has_fix = added > 0 && 4 * has_added >= added;
        let has_lost_fault = 2 * has_removed < removed;
        let has_names = || !self.names.is_empty() && self.has_names(bytes);
        is_copy
            && (has_fix
                || (only_reorders || has_lost_fault || has_names()) && self.has_place(bytes))
    }
}

/// Whether a file of this name is worth unpacking.
pub fn may_be_in(fix: &[FixedFile], name: &str) -> bool {
    !name.ends_with(".class") || fix.iter().any(|file| name.ends_with(&file.class))
}

pub fn is_in(fix: &[FixedFile], name: &str, bytes: &[u8]) -> bool {
    if name.ends_with(".class") {
        return fix.iter().any(|file| name.ends_with(&file.class) && file.has_names(bytes));
    }
    let (found, size) = shared(fix, bytes);
    fix.iter().zip(found).any(|(file, found)| file.is_in_source(bytes, found, size))
}

/// Whether it has most of the lines that the fix adds to one of its files.
pub fn is_mostly_in(fix: &[FixedFile], bytes: &[u8]) -> bool {
    let added = Change::Added as usize;
    fix.iter().zip(shared(fix, bytes).0).any(|(file, found)| 2 * found[added] > file.sizes[added])
}

/// What a file shares with each of the fix's, and its own size.
fn shared(fix: &[FixedFile], bytes: &[u8]) -> (Vec<Sizes>, usize) {
    let mut found = vec![Sizes::default(); fix.len()];
    let mut seen = HashSet::default();
    let mut size = 0;
    lines(bytes, |line| {
        size += line.len();
        for (index, file) in fix.iter().enumerate() {
            if let Some((known, change)) = file.lines.get_key_value(line)
                && seen.insert((index, known))
            {
                found[index][*change as usize] += line.len();
            }
        }
    });
    (found, size)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FAULTY: &str = "import os\n\nclass Jar:\n    def size(self, name='a'):\n        stored = self.cookies.get(name)\n        return len(stored) - 1\n\n    def clear(self):\n        self.cookies = {}\n";

    fn is_found(fixed: &str, name: &str, copy: &str) -> bool {
        is_in(&[FixedFile::of("src/web/Jar.py", FAULTY, fixed).unwrap()], name, copy.as_bytes())
    }

    #[test]
    fn a_copy_holds_the_fix_unless_it_still_has_the_fault() {
        let fixed = FAULTY.replace("len(stored) - 1", "len(stored)");
        let vendored = fixed.replace("import os", "from pip._vendor import os").replace('\'', "\"");
        let rewritten = FAULTY.replace("len(stored) - 1", "sum(1 for _ in stored)");
        for copy in [&fixed, &vendored.replace("\n", "\r\n"), &rewritten] {
            assert!(is_found(&fixed, "other.py", copy), "{copy}");
        }
        let cut = FAULTY.replace("def size", "def other").replace("return len(stored) - 1", "pass");
        for copy in [FAULTY, &cut, "def size(stored):\n    return len(stored)\n", ""] {
            assert!(!is_found(&fixed, "web/Jar.py", copy), "{copy}");
        }
    }

    #[test]
    fn a_compiled_class_holds_the_fix_if_it_has_its_new_names() {
        let fixed = FAULTY.replace("len(stored) - 1", "countStored(stored)");
        assert!(is_found(&fixed, "shaded/web/Jar.class", "\u{1}\0\u{b}countStored\u{1}"));
        assert!(!is_found(&fixed, "shaded/web/Jar.class", "\u{1}\0\u{4}size\u{1}"));
        assert!(!is_found(&fixed, "other/Jar.class", "countStored"));
    }
}
