//! Finds what each scope binds.

use ruff_python_ast::visitor::source_order::{
    SourceOrderVisitor, TraversalSignal, walk_expr, walk_stmt,
};
use ruff_python_ast::{self as ast, AnyNodeRef, Expr, ExprContext, Parameters, Stmt};

use super::Module;
use super::names::{Binding, Meaning, Names, Scope, ScopeId, ScopeKind, Uses};
use super::program::{Kind, Symbol};

impl<'a> Names<'a> {
    pub fn of(modules: &'a [Module]) -> Self {
        let mut names = Self::default();
        let dotted = |module: &'a Module| {
            let path = module.path.as_str().trim_end_matches(".py");
            path.split('/').collect::<Vec<_>>()
        };
        for (index, module) in modules.iter().enumerate() {
            names.add_scope(ScopeKind::Module, None, index);
            names.uses.push(Uses::default());
            let mut parts = dotted(module);
            parts.pop_if(|last| *last == "__init__");
            for start in 1..parts.len() {
                names.modules.entry(parts[start..].join(".")).or_insert(index);
            }
            names.modules.insert(parts.join("."), index);
        }
        for (index, module) in modules.iter().enumerate() {
            let mut package = dotted(module);
            package.pop();
            Binder { names: &mut names, scope: index, package, class: None }
                .visit_body(module.body());
        }
        names
    }
}

/// The name that an import binds, and the path that it stands for.
pub fn imported<'a>(alias: &'a ast::Alias, from: Option<&str>) -> (&'a str, String) {
    let top = alias.name.split('.').next().unwrap_or_default();
    match (&alias.asname, from) {
        (name, Some(module)) => {
            let path = format!("{module}.{}", alias.name);
            (name.as_ref().unwrap_or(&alias.name), path.trim_start_matches('.').to_owned())
        }
        (Some(name), None) => (name, alias.name.to_string()),
        (None, None) => (top, top.to_owned()),
    }
}

struct Binder<'n, 'a> {
    names: &'n mut Names<'a>,
    scope: ScopeId,
    package: Vec<&'a str>,
    class: Option<Symbol>,
}

impl<'a> Binder<'_, 'a> {
    fn uses(&mut self) -> &mut Uses<'a> {
        &mut self.names.uses[self.names.scopes[self.scope].module]
    }

    fn bind(&mut self, mut id: ScopeId, name: &'a str, value: Option<&'a Expr>) -> Option<Symbol> {
        let scope = &self.names.scopes[id];
        match scope.names.get(name) {
            Some(Binding::Global) => id = scope.module,
            Some(Binding::Nonlocal) => {
                // Its scope may not have bound it yet, so no variable of that name is constant.
                self.names.stored_attributes.insert(name);
                return None;
            }
            _ => {}
        }
        let known = self.names.scopes[id].names.get(name);
        if let Some(&Binding::Is(Meaning::Own(symbol))) = known {
            self.names.values.insert(symbol, None);
            return Some(symbol);
        }
        let value = value.filter(|_| known.is_none());
        let kind = match self.names.scopes[id].nature {
            ScopeKind::Module => Kind::Global,
            ScopeKind::Class => Kind::Member,
            ScopeKind::Function | ScopeKind::Comprehension => Kind::Local,
        };
        let symbol = self.names.define(name, kind);
        self.names.values.insert(symbol, value);
        self.names.scopes[id].names.insert(name, Binding::Is(Meaning::Own(symbol)));
        Some(symbol)
    }

    /// A name that only ever means one import is no variable, but another spelling of that path.
    fn import(&mut self, (name, path): (&'a str, String)) {
        let names = &mut self.names.scopes[self.scope].names;
        match names.get(name) {
            None => drop(names.insert(name, Binding::Is(Meaning::Path(path)))),
            Some(Binding::Is(Meaning::Path(known))) if *known == path => {}
            Some(_) => _ = self.bind(self.scope, name, None),
        }
    }

    fn inside(&mut self, node: AnyNodeRef, nature: ScopeKind, walk: impl FnOnce(&mut Self)) {
        let outer = self.scope;
        let Scope { module, receiver, .. } = &self.names.scopes[self.scope];
        let module = *module;
        let receiver = *receiver;
        self.scope = self.names.add_scope(nature, Some(outer), module);
        self.names.scopes[self.scope].receiver = receiver;
        self.names.opened.insert(node.as_ptr().addr().get(), self.scope);
        walk(self);
        self.scope = outer;
    }

    fn defaults(&mut self, parameters: &'a Parameters) {
        parameters
            .iter()
            .filter_map(|given| given.default())
            .for_each(|value| self.visit_expr(value));
    }

    fn parameters(&mut self, parameters: &'a Parameters) {
        for given in parameters {
            self.bind(self.scope, given.name(), None);
        }
    }

    fn function(&mut self, function: &'a ast::StmtFunctionDef) {
        let is_method = self.names.is_class(self.scope);
        let parameters = &*function.parameters;
        let named = self.bind(self.scope, &function.name, None);
        let called =
            if is_method && function.name.as_str() == "__init__" { self.class } else { named };
        if let Some(symbol) = called {
            self.names.signatures.entry(symbol).or_insert(parameters);
        }
        function.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
        self.defaults(parameters);
        let is_static = function.decorator_list.iter().any(|decorator| {
            decorator.expression.as_name_expr().is_some_and(|name| name.id == "staticmethod")
        });
        self.inside(function.into(), ScopeKind::Function, |binder| {
            if is_method {
                let first = parameters.iter().next().filter(|_| !is_static);
                binder.names.scopes[binder.scope].receiver =
                    first.map(|first| first.name().as_str());
            }
            binder.parameters(parameters);
            binder.visit_body(&function.body);
        });
    }
}

impl<'a> SourceOrderVisitor<'a> for Binder<'_, 'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => {
                class.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                class.arguments.iter().for_each(|arguments| self.visit_arguments(arguments));
                let symbol = self.bind(self.scope, &class.name, None);
                let outer = std::mem::replace(&mut self.class, symbol);
                self.inside(class.into(), ScopeKind::Class, |binder| {
                    binder.visit_body(&class.body)
                });
                self.class = outer;
            }
            Stmt::Assign(ast::StmtAssign { targets, value, .. })
                if let [Expr::Name(name)] = &targets[..] =>
            {
                self.bind(self.scope, &name.id, Some(value));
                self.visit_expr(value);
            }
            Stmt::AnnAssign(ast::StmtAnnAssign {
                target, value: Some(value), annotation, ..
            }) if let Expr::Name(name) = &**target => {
                self.bind(self.scope, &name.id, Some(value));
                [annotation, value].into_iter().for_each(|part| self.visit_expr(part));
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    self.uses().imports.push(alias.name.to_string());
                    self.import(imported(alias, None));
                }
            }
            Stmt::ImportFrom(import) => {
                let up = (import.level as usize).checked_sub(1);
                let kept = up.map_or(0, |up| self.package.len().saturating_sub(up));
                let parts = self.package[..kept].iter().copied().chain(import.module.as_deref());
                let module = parts.collect::<Vec<_>>().join(".");
                for alias in &import.names {
                    let (name, path) = imported(alias, Some(&module));
                    self.uses().imports.push(path.clone());
                    match name {
                        "*" => self.uses().stars.push(module.clone()),
                        _ => self.import((name, path)),
                    }
                }
            }
            Stmt::Global(_) if self.names.scopes[self.scope].nature == ScopeKind::Module => {}
            Stmt::Global(ast::StmtGlobal { names, .. }) => {
                let declared = names.iter().map(|name| (name.as_str(), Binding::Global));
                self.names.scopes[self.scope].names.extend(declared);
            }
            Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                let declared = names.iter().map(|name| (name.as_str(), Binding::Nonlocal));
                self.names.scopes[self.scope].names.extend(declared);
            }
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if name.ctx == ExprContext::Load => {
                self.uses().words.insert(&name.id);
            }
            Expr::Name(name) => _ = self.bind(self.scope, &name.id, None),
            Expr::Attribute(ast::ExprAttribute { value, attr, ctx, .. }) => {
                self.uses().words.insert(attr);
                if *ctx == ExprContext::Store {
                    self.names.stored_attributes.insert(attr);
                    if self.names.is_receiver(self.scope, value) {
                        self.names.define(attr, Kind::Member);
                    }
                }
                self.visit_expr(value);
            }
            Expr::Named(ast::ExprNamed { target, value, .. })
                if let Expr::Name(name) = &**target =>
            {
                let mut outward =
                    std::iter::successors(Some(self.scope), |&id| self.names.scopes[id].parent);
                let scope =
                    outward.find(|&id| self.names.scopes[id].nature != ScopeKind::Comprehension);
                self.bind(scope.unwrap_or(self.scope), &name.id, None);
                self.visit_expr(value);
            }
            Expr::Lambda(lambda) => {
                lambda.parameters.iter().for_each(|parameters| self.defaults(parameters));
                self.inside(lambda.into(), ScopeKind::Function, |binder| {
                    lambda.parameters.iter().for_each(|parameters| binder.parameters(parameters));
                    binder.visit_expr(&lambda.body);
                });
            }
            Expr::ListComp(_) | Expr::SetComp(_) | Expr::DictComp(_) | Expr::Generator(_) => {
                self.inside(expression.into(), ScopeKind::Comprehension, |binder| {
                    walk_expr(binder, expression)
                });
            }
            Expr::StringLiteral(text) if text.value.to_str().ends_with(".py") => {
                self.uses().scripts.push(text.value.to_str());
            }
            _ => walk_expr(self, expression),
        }
    }

    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        if let Some(name) = captured(node) {
            self.bind(self.scope, name, None);
        }
        TraversalSignal::Traverse
    }
}

/// The name that a handler or a pattern binds.
pub fn captured(node: AnyNodeRef<'_>) -> Option<&str> {
    match node {
        AnyNodeRef::ExceptHandlerExceptHandler(handler) => handler.name.as_deref(),
        AnyNodeRef::PatternMatchAs(pattern) => pattern.name.as_deref(),
        AnyNodeRef::PatternMatchStar(pattern) => pattern.name.as_deref(),
        AnyNodeRef::PatternMatchMapping(pattern) => pattern.rest.as_deref(),
        _ => None,
    }
}
