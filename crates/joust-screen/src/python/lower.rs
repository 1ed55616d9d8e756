//! Turns parsed files into one program, leaving out what can never run.

use std::collections::HashMap;

use joust_core::{CallableKind, EntryPoint};
use ruff_python_ast::visitor::source_order::SourceOrderVisitor;
use ruff_python_ast::{self as ast, AnyNodeRef, ExceptHandler, Stmt};

use super::bind::imported;
use super::expression::{Family, Writer};
use super::load::{LoadState, loaded};
use super::names::{Meaning, Names, ScopeId};
use super::program::{Effect, Form, Program, Statement, Symbol, Token};
use super::{Module, Start, effects};

pub fn lower<'a>(modules: &'a [Module], start: &Start) -> Program<'a> {
    let names = Names::of(modules);
    let loaded = loaded(modules, &names, start);
    let reads = |word| {
        names
            .uses
            .iter()
            .zip(&loaded)
            .any(|(uses, how)| *how != LoadState::Never && uses.words.contains(word))
    };
    let mut lowering = Lowering {
        names: &names,
        called: match start {
            Start::Called(EntryPoint { called, .. }) => Some(called),
            _ => None,
        },
        class: match start {
            Start::Class(_, class) => class.rsplit('.').next(),
            _ => None,
        },
        reads_docs: reads("__doc__") || reads("getdoc"),
        statements: Vec::new(),
        lineages: HashMap::new(),
        named_outside: Vec::new(),
        has_entry_point: false,
    };
    // The file that starts it comes last, as its classes may descend from those of the others.
    let mut order =
        Vec::from_iter((0..modules.len()).filter(|&module| loaded[module] != LoadState::Never));
    order.sort_by_key(|&module| loaded[module] == LoadState::First);
    order
        .into_iter()
        .for_each(|module| lowering.module(module, modules[module].body(), loaded[module]));

    let Lowering { statements, named_outside, has_entry_point, .. } = lowering;
    let finds_own_folder = reads("__file__");
    let mut program =
        Program { statements, symbols: names.symbols, has_entry_point, finds_own_folder };
    for (symbol, how) in named_outside {
        let known = &mut program.symbols[symbol.0].named_outside;
        *known = how.max(*known);
    }
    effects::settle_calls(&mut program);
    program
}

/// Who, outside the bundle, may call a class's methods.
#[derive(Clone, Copy, Default)]
pub struct Lineage {
    pub is_agent: bool,
    pub is_foreign: bool,
}

/// Where a block stands.
#[derive(Clone, Copy)]
pub struct Place {
    pub parent: usize,
    pub scope: ScopeId,
    pub loaded: LoadState,
    pub lineage: Lineage,
    /// The least effect of a statement here. In a `try`, even a look-up may be the point.
    pub floor: Effect,
    /// The greatest. A block for a script may never run in a file that is imported.
    pub ceiling: Effect,
    pub is_in_function: bool,
}

pub struct Lowering<'n, 'a> {
    pub names: &'n Names<'a>,
    pub called: Option<&'n CallableKind>,
    pub class: Option<&'n str>,
    pub reads_docs: bool,
    pub statements: Vec<Statement<'a>>,
    pub lineages: HashMap<Symbol, Lineage>,
    pub named_outside: Vec<(Symbol, Effect)>,
    pub has_entry_point: bool,
}

impl<'n, 'a> Lowering<'n, 'a> {
    fn module(&mut self, scope: ScopeId, body: &'a [Stmt], loaded: LoadState) {
        let tokens = vec![Token::Value((loaded == LoadState::First).into())];
        self.statements.push(Statement { form: Form::Module, tokens, ..Statement::default() });
        let place = Place {
            parent: self.statements.len() - 1,
            scope,
            loaded,
            lineage: Lineage::default(),
            floor: Effect::None,
            ceiling: Effect::Certain,
            is_in_function: false,
        };
        self.documented(place, body, false);
    }

    fn writer(&self, place: Place, statement: &Stmt) -> Writer<'n, 'a> {
        let is_literal =
            statement.as_assign_stmt().is_some_and(|assign| assign.value.is_literal_expr());
        let effect = if is_literal { Effect::None } else { place.floor };
        let statement_of = Statement { effect, ..Statement::default() };
        let mut writer = Writer { names: self.names, scope: place.scope, statement: statement_of };
        // An annotation changes nothing.
        let is_plain = statement.is_ann_assign_stmt() || statement.is_assign_stmt();
        writer.kind(if is_plain {
            ast::NodeKind::StmtAssign
        } else {
            AnyNodeRef::from(statement).kind()
        });
        writer
    }

    /// Adds it to the block that is being filled, and gives the place inside it.
    pub fn add(&mut self, place: Place, Writer { mut statement, .. }: Writer<'n, 'a>) -> Place {
        let index = self.statements.len();
        statement.parent = Some(place.parent);
        statement.effect = statement.effect.min(place.ceiling);
        if place.ceiling < Effect::Certain && !std::mem::take(&mut statement.calls).is_empty() {
            statement.effect = place.ceiling;
        }
        self.statements.push(statement);
        self.statements[place.parent].blocks.last_mut().expect("a block is open").push(index);
        Place { parent: index, ..place }
    }

    fn block(&mut self, place: Place, body: &'a [Stmt]) {
        self.statements[place.parent].blocks.push(Vec::new());
        self.fill(place, body);
    }

    /// A docstring can be a prompt, if the bundle reads it or a library is handed it.
    pub fn documented(&mut self, place: Place, body: &'a [Stmt], is_handed_over: bool) {
        self.statements[place.parent].blocks.push(Vec::new());
        if let Some(first @ Stmt::Expr(ast::StmtExpr { value, .. })) = body.first()
            && value.is_string_literal_expr()
            && (self.reads_docs || is_handed_over)
        {
            let mut writer = self.writer(place, first);
            writer.visit_expr(value);
            writer.affect(if self.reads_docs { Effect::Control } else { Effect::Unlikely });
            self.add(place, writer);
        }
        self.fill(place, body);
    }

    /// Says whether what follows can be reached.
    fn fill(&mut self, place: Place, body: &'a [Stmt]) -> bool {
        body.iter().all(|statement| self.statement(place, statement))
    }

    fn statement(&mut self, place: Place, statement: &'a Stmt) -> bool {
        let truth = |test| self.names.truth(place.scope, test);
        let mut writer = self.writer(place, statement);
        match statement {
            Stmt::Pass(_) | Stmt::Global(_) | Stmt::Nonlocal(_) | Stmt::TypeAlias(_) => {}
            Stmt::Expr(bare) if bare.value.is_literal_expr() => {}
            Stmt::Assert(assert) if truth(&assert.test) == Some(true) => {}
            Stmt::While(ast::StmtWhile { test, orelse, .. })
            | Stmt::For(ast::StmtFor { iter: test, orelse, .. })
                if truth(test) == Some(false) =>
            {
                return self.fill(place, orelse);
            }
            Stmt::If(branch) => return self.branch(place, writer, branch),
            Stmt::FunctionDef(function) => self.function(place, writer, function),
            Stmt::ClassDef(class) => self.class(place, writer, class),
            Stmt::Import(import) => self.import(place, statement, &import.names, None),
            Stmt::ImportFrom(import) => {
                self.import(
                    place,
                    statement,
                    &import.names,
                    Some(import.module.as_deref().unwrap_or_default()),
                );
            }
            Stmt::Assign(ast::StmtAssign { targets, value, .. }) => {
                targets.iter().chain([&**value]).for_each(|part| writer.visit_expr(part));
                self.assignment(place, writer);
            }
            Stmt::AnnAssign(assign) => self.annotated(place, writer, assign),
            Stmt::AugAssign(ast::StmtAugAssign { target, op, value, .. }) => {
                writer.visit_expr(target);
                let before: Vec<_> = writer.statement.bound().map(Token::Read).collect();
                writer.statement.tokens.extend(before);
                writer.visit_operator(op);
                writer.visit_expr(value);
                // It changes a list in place, for all who hold that list.
                writer.affect(if value.is_literal_expr() {
                    Effect::None
                } else {
                    Effect::Unlikely
                });
                self.assignment(place, writer);
            }
            Stmt::For(ast::StmtFor { is_async, target, iter, body, orelse, .. }) => {
                writer.mark(Family::Variant, *is_async);
                [target, iter].into_iter().for_each(|part| writer.visit_expr(part));
                self.compound(place, writer, [&body[..], orelse]);
            }
            Stmt::While(ast::StmtWhile { test, body, orelse, .. }) => {
                writer.visit_expr(test);
                writer.affect(Effect::Control);
                self.compound(place, writer, [&body[..], orelse]);
            }
            Stmt::With(ast::StmtWith { is_async, items, body, .. }) => {
                writer.mark(Family::Variant, *is_async);
                items.iter().for_each(|item| writer.visit_with_item(item));
                writer.affect(Effect::Certain);
                self.compound(place, writer, [&body[..]]);
            }
            Stmt::Match(ast::StmtMatch { subject, cases, .. }) => {
                writer.visit_expr(subject);
                for case in cases {
                    writer.visit_pattern(&case.pattern);
                    case.guard.iter().for_each(|guard| writer.visit_expr(guard));
                    writer.push(Token::End);
                }
                self.compound(place, writer, cases.iter().map(|case| &case.body[..]));
            }
            Stmt::Try(attempt) => self.attempt(place, writer, attempt),
            _ => {
                ast::visitor::source_order::walk_stmt(&mut writer, statement);
                let leaves =
                    matches!(statement, Stmt::Return(_) | Stmt::Break(_) | Stmt::Continue(_));
                writer.affect(match statement {
                    // `thread.join()` is not `text.join()`.
                    Stmt::Expr(bare) if is_method_call(&bare.value) => Effect::Certain,
                    Stmt::Expr(_) | Stmt::Delete(_) => Effect::None,
                    _ if leaves => Effect::Control,
                    _ => Effect::Certain,
                });
                self.add(place, writer);
                return !leaves && !statement.is_raise_stmt();
            }
        }
        true
    }

    fn compound(
        &mut self,
        place: Place,
        writer: Writer<'n, 'a>,
        blocks: impl IntoIterator<Item = &'a [Stmt]>,
    ) {
        let inside = self.add(place, writer);
        blocks.into_iter().for_each(|body| self.block(inside, body));
    }

    fn branch(
        &mut self,
        mut place: Place,
        mut writer: Writer<'n, 'a>,
        branch: &'a ast::StmtIf,
    ) -> bool {
        let others =
            branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let mut bodies = Vec::new();
        for (test, body) in [(Some(&*branch.test), &branch.body[..])].into_iter().chain(others) {
            match test.map_or(Some(true), |test| self.names.truth(place.scope, test)) {
                Some(false) => {}
                Some(true) if bodies.is_empty() => return self.fill(place, body),
                Some(true) => {
                    bodies.push(body);
                    break;
                }
                None => {
                    test.into_iter().for_each(|test| writer.visit_expr(test));
                    bodies.push(body);
                }
            }
        }
        let is_main_guard = branch.test.as_compare_expr().is_some_and(|test| {
            test.left.as_name_expr().is_some_and(|name| name.id == "__name__")
                && test.ops[..] == [ast::CmpOp::Eq]
        });
        if is_main_guard
            && bodies.len() == 1
            && self.called.is_some()
            && place.loaded != LoadState::Whole
        {
            place.ceiling = Effect::Unlikely;
        }
        self.compound(place, writer, bodies);
        true
    }

    fn attempt(&mut self, place: Place, mut writer: Writer<'n, 'a>, attempt: &'a ast::StmtTry) {
        writer.mark(Family::Variant, attempt.is_star);
        let handlers = attempt.handlers.iter().map(|ExceptHandler::ExceptHandler(handler)| handler);
        for handler in handlers.clone() {
            handler.type_.iter().for_each(|caught| writer.visit_expr(caught));
            handler.name.iter().for_each(|name| writer.bind(name));
            writer.push(Token::End);
        }
        let inside = self.add(place, writer);
        self.block(Place { floor: Effect::Unlikely, ..inside }, &attempt.body);
        let rest = [&attempt.orelse[..], &attempt.finalbody].into_iter();
        rest.chain(handlers.map(|handler| &handler.body[..]))
            .for_each(|body| self.block(inside, body));
    }

    /// Most imports only give a path another spelling, and leave nothing behind.
    fn import(
        &mut self,
        place: Place,
        statement: &Stmt,
        aliases: &'a [ast::Alias],
        from: Option<&str>,
    ) {
        for alias in aliases {
            let (name, path) = imported(alias, from);
            let mut writer = self.writer(place, statement);
            let is_variable = self.names.is_variable(place.scope, name);
            if is_variable {
                writer.bind(name);
            }
            writer.named(self.names.follow(Meaning::Path(path)), ast::ExprContext::Load);
            writer.statement.is_dynamic &= is_variable;
            if place.floor > Effect::None {
                writer.affect(Effect::Control);
            }
            self.add(place, writer);
        }
    }
}

fn is_method_call(expression: &ast::Expr) -> bool {
    let method = expression.as_call_expr().and_then(|call| call.func.as_attribute_expr());
    method.is_some_and(|method| !method.value.is_literal_expr())
}
