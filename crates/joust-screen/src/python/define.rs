//! Lowers definitions, and works out which of them something outside the bundle may use.

use joust_core::CallableKind;
use ruff_python_ast::visitor::source_order::SourceOrderVisitor;
use ruff_python_ast::{self as ast, Decorator, Expr};

use super::effects;
use super::expression::{Family, Writer};
use super::load::LoadState;
use super::lower::{Lineage, Lowering, Place};
use super::names::{Meaning, ScopeId};
use super::program::Kind::{Global, Member};
use super::program::{Effect, Form, Symbol, Token};

/// Wrappers call it in ways that do not show, so it is never taken for dead.
const AUDIT_ENTRY_POINT: &str = "agent_main";

impl<'n, 'a> Lowering<'n, 'a> {
    /// A field counts even if nothing reads it: its class's constructor takes it.
    pub fn annotated(
        &mut self,
        place: Place,
        mut writer: Writer<'n, 'a>,
        assign: &'a ast::StmtAnnAssign,
    ) {
        let is_field = self.names.is_class(place.scope);
        if !is_field && assign.value.is_none() {
            return;
        }
        [&assign.target].into_iter().chain(&assign.value).for_each(|part| writer.visit_expr(part));
        if !is_field {
            return self.assignment(place, writer);
        }
        if place.lineage.is_foreign {
            writer.visit_expr(&assign.annotation);
        }
        writer.affect(Effect::Control);
        self.named_outside
            .extend(writer.statement.bound().take(1).map(|field| (field, Effect::Unlikely)));
        self.add(place, writer);
    }

    pub fn assignment(&mut self, place: Place, mut writer: Writer<'n, 'a>) {
        writer.statement.form = Form::Assignment;
        let bound: Vec<_> = writer.statement.bound().collect();
        bound.into_iter().for_each(|symbol| self.expose(place, symbol, &mut writer));
        self.add(place, writer);
    }

    /// Keeps what something outside the bundle may use, though nothing in the bundle does.
    fn expose(&mut self, place: Place, symbol: Symbol, writer: &mut Writer<'n, 'a>) {
        let defined = &self.names.symbols[symbol.0];
        // A manifest names it, so its own name can be changed at will.
        if defined.kind == Global && self.class == Some(defined.name) {
            self.has_entry_point = true;
            return writer.affect(Effect::Control);
        }
        let is_called = match (self.called, defined.kind) {
            (Some(CallableKind::Function(name)), Global) => defined.name == *name,
            (Some(CallableKind::Subclass { methods, .. }), Member) => {
                place.lineage.is_agent && methods.contains(&defined.name)
            }
            _ => false,
        };
        let is_required = match self.called {
            Some(CallableKind::Subclass { methods, .. }) => methods.first() == Some(&defined.name),
            _ => true,
        };
        self.has_entry_point |= is_called && is_required;
        let how = match defined.kind {
            _ if is_called => Effect::Certain,
            Member if self.class.is_some() && ["setup", "generate"].contains(&defined.name) => {
                Effect::Certain
            }
            Member if defined.named_outside == Effect::Certain => Effect::Certain,
            Member if place.lineage.is_foreign && !defined.name.starts_with('_') => {
                Effect::Unlikely
            }
            Global if defined.name == AUDIT_ENTRY_POINT => Effect::Certain,
            Global if place.loaded == LoadState::Whole => Effect::Unlikely,
            _ => return,
        };
        self.named_outside.push((symbol, how));
        writer.affect(if place.is_in_function { Effect::Certain } else { Effect::Control });
    }

    /// Writes the name and the decorators, and says whether a decorator may register it somewhere.
    fn heading(
        &mut self,
        place: Place,
        writer: &mut Writer<'n, 'a>,
        name: &str,
        decorators: &'a [Decorator],
    ) -> bool {
        writer.statement.effect = Effect::None;
        writer.bind(name);
        let mut is_registered = false;
        for Decorator { expression, .. } in decorators {
            let applied = expression.as_call_expr().map_or(expression, |call| &call.func);
            let meaning = self.names.meaning(place.scope, applied);
            is_registered |=
                !matches!(meaning, Some(Meaning::Path(path)) if effects::is_plain_decorator(&path));
            writer.visit_expr(expression);
        }
        writer.push(Token::End);
        writer.statement.effect = if is_registered { Effect::Certain } else { Effect::None };
        if let Some(symbol) = { writer.statement.bound().next() } {
            self.named_outside.extend(is_registered.then_some((symbol, Effect::Unlikely)));
            self.expose(place, symbol, writer);
        }
        is_registered
    }

    pub fn function(
        &mut self,
        place: Place,
        mut writer: Writer<'n, 'a>,
        function: &'a ast::StmtFunctionDef,
    ) {
        let scope = self.names.scope_of(function.into());
        writer.statement.form = Form::Function;
        writer.mark(Family::Variant, function.is_async);
        let is_registered =
            self.heading(place, &mut writer, &function.name, &function.decorator_list);
        writer.parameters(&function.parameters, scope);
        let outer = self.add(place, writer);
        let inside = Place {
            scope,
            floor: Effect::None,
            ceiling: Effect::Certain,
            is_in_function: true,
            ..outer
        };
        self.documented(inside, &function.body, is_registered);
    }

    pub fn class(
        &mut self,
        place: Place,
        mut writer: Writer<'n, 'a>,
        class: &'a ast::StmtClassDef,
    ) {
        writer.statement.form = Form::Class;
        let is_registered = self.heading(place, &mut writer, &class.name, &class.decorator_list);
        let mut lineage = Lineage { is_agent: false, is_foreign: is_registered };
        for base in class.bases() {
            let inherited =
                self.lineage(place.scope, base.as_subscript_expr().map_or(base, |of| &of.value));
            lineage.is_agent |= inherited.is_agent;
            lineage.is_foreign |= inherited.is_foreign;
            writer.visit_expr(base);
        }
        class.keywords().iter().for_each(|keyword| writer.visit_keyword(keyword));
        self.lineages.extend(writer.statement.bound().take(1).map(|symbol| (symbol, lineage)));
        if lineage.is_agent {
            writer.affect(Effect::Control);
        }
        let outer = self.add(place, writer);
        let scope = self.names.scope_of(class.into());
        self.documented(
            Place { scope, lineage, floor: Effect::None, ..outer },
            &class.body,
            lineage.is_foreign,
        );
    }

    fn lineage(&self, scope: ScopeId, base: &Expr) -> Lineage {
        let is_agent = |path: &str| matches!(self.called, Some(CallableKind::Subclass { base, .. }) if effects::last_part(path) == *base);
        match self.names.meaning(scope, base) {
            Some(Meaning::Path(path)) => Lineage {
                is_agent: is_agent(&path),
                is_foreign: !is_agent(&path) && !effects::is_plain_base(&path),
            },
            Some(Meaning::Own(symbol)) if let Some(lineage) = self.lineages.get(&symbol) => {
                *lineage
            }
            // Anything may hide behind a variable.
            _ => Lineage { is_agent: self.called.is_some(), is_foreign: true },
        }
    }
}
