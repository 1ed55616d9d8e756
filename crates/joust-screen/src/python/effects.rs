//! Which calls can be left out with nobody the wiser.

use std::collections::HashSet;

use super::program::{Effect, Form, Kind, Program};

const QUIET_BUILTINS: &str = "abs all any ascii bin bool bytearray bytes callable chr complex dict \
    divmod enumerate float format frozenset getattr hasattr hash hex id int isinstance issubclass iter \
    len list max min object oct ord pow range repr reversed round set slice sorted str sum tuple type zip";
const QUIET_FUNCTIONS: &str = "json.dumps json.loads logging.getLogger os.environ.get os.getcwd os.getenv \
    os.getpid pathlib.Path random.choice random.randint random.random textwrap.dedent threading.Lock \
    threading.RLock time.monotonic time.perf_counter time.time";
const QUIET_MODULES: &str = "base64 collections dataclasses datetime functools hashlib itertools math \
    os.path re string typing uuid";
const QUIET_METHODS: &str = "capitalize copy count decode encode endswith find format get hexdigest \
    index items join keys lower lstrip rstrip split splitlines startswith strip title upper values";
/// These change the definition under them, and register it nowhere.
const PLAIN_DECORATORS: &str = "abstractmethod cache cached_property classmethod contextmanager \
    dataclass final lru_cache override property staticmethod total_ordering wraps";
/// These call no method of a subclass by name.
const PLAIN_BASES: &str = "object ABC Generic Exception RuntimeError ValueError";

fn holds(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

pub fn last_part(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

fn unless_quiet(is_quiet: bool) -> Effect {
    if is_quiet { Effect::Unlikely } else { Effect::Certain }
}

pub fn of_function(path: &str) -> Effect {
    let in_quiet_module =
        path.match_indices('.').any(|(end, _)| holds(QUIET_MODULES, &path[..end]));
    unless_quiet(in_quiet_module || holds(QUIET_BUILTINS, path) || holds(QUIET_FUNCTIONS, path))
}

pub fn is_quiet_builtin(path: &str) -> bool {
    holds(QUIET_BUILTINS, path)
}

pub fn of_method(name: &str) -> Effect {
    unless_quiet(holds(QUIET_METHODS, name))
}

pub fn is_plain_decorator(path: &str) -> bool {
    holds(PLAIN_DECORATORS, last_part(path))
}

pub fn is_plain_base(path: &str) -> bool {
    holds(PLAIN_BASES, last_part(path))
}

/// Settles the calls of the bundle's own functions. One that calls no other, and touches nothing
/// outside itself, is quiet.
pub fn settle_calls(Program { statements, symbols, .. }: &mut Program) {
    let mut is_loud = vec![false; statements.len()];
    let mut quiet = HashSet::new();
    let mut loud = HashSet::new();
    for (index, statement) in statements.iter().enumerate().rev() {
        is_loud[index] |= statement.effect == Effect::Certain || !statement.calls.is_empty();
        let is_quiet = statement.form == Form::Function && !is_loud[index];
        let bound = statement.bound().take(if is_quiet { 1 } else { usize::MAX });
        if is_quiet { &mut quiet } else { &mut loud }.extend(bound);
        if let Some(parent) = statement.parent {
            is_loud[parent] |= is_loud[index]
                || statement.bound().any(|symbol| symbols[symbol.0].kind != Kind::Local);
        }
    }
    for statement in statements.iter_mut().filter(|statement| !statement.calls.is_empty()) {
        let are_quiet =
            statement.calls.iter().all(|call| quiet.contains(call) && !loud.contains(call));
        statement.effect = statement.effect.max(unless_quiet(are_quiet));
    }
}
