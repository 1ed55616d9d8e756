//! Python's scopes, and what each name means in them.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::{self as ast, AnyNodeRef, Expr, Parameters};

use super::program::{Definition, Effect, Kind, Symbol};

/// How many imports of an import are followed.
const MOST_HOPS: usize = 8;

pub type ScopeId = usize;

#[derive(Clone, PartialEq)]
pub enum Meaning {
    Own(Symbol),
    /// A dotted path: a module, something in one, or a builtin.
    Path(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ScopeKind {
    Module,
    Class,
    Function,
    Comprehension,
}

pub enum Binding {
    Is(Meaning),
    Global,
    Nonlocal,
}

pub struct Scope<'a> {
    pub nature: ScopeKind,
    pub parent: Option<ScopeId>,
    pub module: ScopeId,
    pub names: HashMap<&'a str, Binding>,
    /// A method's first parameter.
    pub receiver: Option<&'a str>,
}

/// What one file does, as far as that decides which others are loaded.
#[derive(Default)]
pub struct Uses<'a> {
    pub imports: Vec<String>,
    pub stars: Vec<String>,
    /// Its strings that end in `.py`.
    pub scripts: Vec<&'a str>,
    /// Every name and attribute that it reads.
    pub words: HashSet<&'a str>,
}

/// A module's scope has the module's own index.
#[derive(Default)]
pub struct Names<'a> {
    pub symbols: Vec<Definition<'a>>,
    pub uses: Vec<Uses<'a>>,
    /// Each module under its dotted path and every tail of that, as `sys.path` can be changed.
    pub modules: HashMap<String, ScopeId>,
    pub scopes: Vec<Scope<'a>>,
    /// By the address of the node that opens it.
    pub opened: HashMap<usize, ScopeId>,
    members: HashMap<&'a str, Symbol>,
    /// What a symbol is given, if it is bound only once.
    pub values: HashMap<Symbol, Option<&'a Expr>>,
    pub signatures: HashMap<Symbol, &'a Parameters>,
    pub stored_attributes: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn add_scope(
        &mut self,
        nature: ScopeKind,
        parent: Option<ScopeId>,
        module: ScopeId,
    ) -> ScopeId {
        self.scopes.push(Scope { nature, parent, module, names: HashMap::new(), receiver: None });
        self.scopes.len() - 1
    }

    pub fn scope_of(&self, node: AnyNodeRef) -> ScopeId {
        self.opened[&node.as_ptr().addr().get()]
    }

    pub fn is_class(&self, scope: ScopeId) -> bool {
        self.scopes[scope].nature == ScopeKind::Class
    }

    /// Whether `value` is `self`, by whatever name.
    pub fn is_receiver(&self, scope: ScopeId, value: &Expr) -> bool {
        let name = value.as_name_expr().map(|name| name.id.as_str());
        name.is_some() && self.scopes[scope].receiver == name
    }

    pub fn is_outer(&self, scope: ScopeId, name: &str) -> bool {
        matches!(self.scopes[scope].names.get(name), Some(Binding::Nonlocal))
    }

    /// As opposed to a name that only ever means one import.
    pub fn is_variable(&self, scope: ScopeId, name: &str) -> bool {
        matches!(self.bound(scope, name), Some(Meaning::Own(_)))
    }

    pub fn member(&self, name: &str) -> Option<Symbol> {
        self.members.get(name).copied()
    }

    pub fn signature(&self, function: Symbol) -> Option<&'a Parameters> {
        self.signatures.get(&function).copied()
    }

    /// The one value that a variable is ever given.
    pub fn only_value(&self, symbol: Symbol) -> Option<&'a Expr> {
        let Definition { name, kind, .. } = self.symbols[symbol.0];
        let is_safe = kind != Kind::Member && !self.stored_attributes.contains(name);
        self.values.get(&symbol).copied().flatten().filter(|_| is_safe)
    }

    /// Of a name, or of a dotted path that starts at an import.
    pub fn meaning(&self, scope: ScopeId, expression: &Expr) -> Option<Meaning> {
        match expression {
            Expr::Name(name) => Some(self.look_up(scope, &name.id)),
            Expr::Attribute(ast::ExprAttribute { value, attr, .. }) => {
                let Meaning::Path(path) = self.meaning(scope, value)? else { return None };
                Some(self.follow(Meaning::Path(format!("{path}.{attr}"))))
            }
            _ => None,
        }
    }

    pub fn look_up(&self, start: ScopeId, name: &str) -> Meaning {
        let starred = || {
            let mut stars = self.uses[self.scopes[start].module].stars.iter();
            stars.find_map(|star| self.bound(*self.modules.get(star)?, name))
        };
        let found = self.bound(start, name).or_else(starred);
        self.follow(found.cloned().unwrap_or_else(|| Meaning::Path(name.to_owned())))
    }

    fn bound(&self, start: ScopeId, name: &str) -> Option<&Meaning> {
        let mut next = Some(start);
        while let Some(id) = next {
            let scope = &self.scopes[id];
            next = scope.parent;
            // A class's names are not seen from the scopes inside it.
            match scope.names.get(name).filter(|_| id == start || scope.nature != ScopeKind::Class)
            {
                Some(Binding::Is(meaning)) => return Some(meaning),
                Some(Binding::Global) if id != scope.module => next = Some(scope.module),
                _ => {}
            }
        }
        None
    }

    /// What a path means if it leads into one of the bundle's own modules.
    pub fn follow(&self, mut meaning: Meaning) -> Meaning {
        for _ in 0..MOST_HOPS {
            let Meaning::Path(path) = &meaning else { break };
            let inside = |(module, name)| self.bound(*self.modules.get(module)?, name);
            let Some(next) = path.rsplit_once('.').and_then(inside) else { break };
            meaning = next.clone();
        }
        meaning
    }

    pub fn define(&mut self, name: &'a str, kind: Kind) -> Symbol {
        if let Some(member) = self.member(name).filter(|_| kind == Kind::Member) {
            return member;
        }
        let is_special = name.starts_with("__") && name.ends_with("__");
        let named_outside = if is_special { Effect::Certain } else { Effect::None };
        self.symbols.push(Definition { name, kind, named_outside });
        let symbol = Symbol(self.symbols.len() - 1);
        self.members.extend((kind == Kind::Member).then_some((name, symbol)));
        symbol
    }
}
