//! Writes expressions and patterns as a statement's tokens, and notes what they may do.

use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal, walk_expr};
use ruff_python_ast::{
    self as ast, AnyNodeRef, BoolOp, CmpOp, Expr, ExprContext, NodeKind, Number, Operator,
    Parameters, Singleton, UnaryOp,
};

use super::bind::captured;
use super::effects;
use super::names::{Meaning, Names, ScopeId};
use super::program::{Effect, Statement, Symbol, Token};
use crate::hash;

const LOOKUPS: [&str; 7] = ["globals", "locals", "vars", "eval", "exec", "dir", "sys.modules"];
const BY_NAME: [&str; 4] = ["getattr", "setattr", "hasattr", "delattr"];

/// Where each family of `Token::Syntax` begins. Kinds of node come first.
#[derive(Clone, Copy)]
pub enum Family {
    Operator = 300,
    Unary = 330,
    Boolean = 340,
    Comparison = 350,
    Singleton = 370,
    /// Tells apart two forms of one node, such as `for` and `async for`.
    Variant = 400,
}

pub struct Writer<'n, 'a> {
    pub names: &'n Names<'a>,
    pub scope: ScopeId,
    pub statement: Statement<'a>,
}

impl<'a> Writer<'_, 'a> {
    pub fn push(&mut self, token: Token<'a>) {
        self.statement.tokens.push(token);
    }

    pub fn kind(&mut self, kind: NodeKind) {
        self.push(Token::Syntax(kind as u16));
    }

    pub fn mark(&mut self, family: Family, which: impl Into<u16>) {
        self.push(Token::Syntax(family as u16 + which.into()));
    }

    pub fn foreign(&mut self, name: &str) {
        self.push(Token::Foreign(hash::of(name)));
    }

    pub fn affect(&mut self, effect: Effect) {
        self.statement.effect = self.statement.effect.max(effect);
    }

    pub fn bind(&mut self, name: &str) {
        if self.names.is_outer(self.scope, name) {
            self.affect(Effect::Certain);
        }
        match self.names.look_up(self.scope, name) {
            Meaning::Own(symbol) => self.push(Token::Bind(symbol)),
            Meaning::Path(path) => self.foreign(&path),
        }
    }

    /// Defaults are of the scope around, and the names of `inner`.
    pub fn parameters(&mut self, parameters: &'a Parameters, inner: ScopeId) {
        let Parameters { posonlyargs, args, vararg, kwonlyargs, .. } = parameters;
        let counts = [posonlyargs.len(), args.len(), vararg.iter().len(), kwonlyargs.len()];
        self.push(Token::Value(hash::all(counts.map(|count| count as u64))));
        for parameter in parameters {
            self.within(inner, |writer| writer.bind(parameter.name()));
            parameter.default().into_iter().for_each(|value| self.visit_expr(value));
            self.push(Token::End);
        }
    }

    fn within(&mut self, scope: ScopeId, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, scope);
        write(self);
        self.scope = outer;
    }

    fn member(&mut self, name: &str) {
        match self.names.member(name) {
            Some(symbol) => self.push(Token::Read(symbol)),
            None => self.foreign(name),
        }
    }

    pub fn named(&mut self, meaning: Meaning, context: ExprContext) {
        match meaning {
            Meaning::Own(symbol) if context == ExprContext::Load => self.push(Token::Read(symbol)),
            Meaning::Own(symbol) => self.push(Token::Bind(symbol)),
            Meaning::Path(path) => {
                self.statement.is_dynamic |=
                    LOOKUPS.contains(&path.as_str()) || self.names.modules.contains_key(&path);
                self.affect(if context == ExprContext::Load {
                    Effect::None
                } else {
                    Effect::Certain
                });
                self.foreign(&path);
            }
        }
    }

    fn attribute(&mut self, ast::ExprAttribute { value, attr, ctx, .. }: &'a ast::ExprAttribute) {
        self.kind(NodeKind::ExprAttribute);
        self.visit_expr(value);
        self.statement.is_dynamic |= attr == "__dict__";
        let is_own = *ctx == ExprContext::Store && self.names.is_receiver(self.scope, value);
        match self.names.member(attr).filter(|_| is_own) {
            Some(symbol) => self.push(Token::Bind(symbol)),
            None => {
                self.affect(if *ctx == ExprContext::Load { Effect::None } else { Effect::Certain });
                self.member(attr);
            }
        }
    }

    fn call(&mut self, ast::ExprCall { func, arguments, .. }: &'a ast::ExprCall) {
        let method = func.as_attribute_expr().map(|method| method.attr.as_str());
        let meaning = self.names.meaning(self.scope, func);
        let meaning = meaning.or_else(|| self.names.member(method?).map(Meaning::Own));
        match &meaning {
            Some(Meaning::Own(symbol)) => self.statement.calls.push(*symbol),
            Some(Meaning::Path(path))
                if effects::is_quiet_builtin(path)
                    && arguments.args.iter().all(Expr::is_literal_expr) => {}
            Some(Meaning::Path(path)) => self.affect(effects::of_function(path)),
            None => self.affect(effects::of_method(method.unwrap_or_default())),
        }
        let is_by_name =
            matches!(&meaning, Some(Meaning::Path(path)) if BY_NAME.contains(&path.as_str()));
        self.kind(NodeKind::ExprCall);
        self.visit_expr(func);
        for (position, argument) in arguments.args.iter().enumerate() {
            match argument {
                Expr::StringLiteral(name) if is_by_name && position == 1 => {
                    self.member(name.value.to_str())
                }
                _ => {
                    self.statement.is_dynamic |= is_by_name && position == 1;
                    self.visit_expr(argument);
                }
            }
        }
        for ast::Keyword { arg, value, .. } in &arguments.keywords {
            self.kind(NodeKind::Keyword);
            match (arg, &meaning) {
                (None, _) => {}
                (Some(name), Some(Meaning::Own(callee))) => self.keyword(*callee, name),
                (Some(name), Some(Meaning::Path(_))) => self.foreign(name),
                (Some(name), None) => self.push(Token::Keyword(name)),
            }
            self.visit_expr(value);
        }
        self.push(Token::End);
    }

    /// An argument goes by its parameter's position, or by its field, so that either can be renamed.
    fn keyword(&mut self, callee: Symbol, name: &'a str) {
        let token = match self.names.signature(callee) {
            Some(parameters) => (0..)
                .zip(parameters)
                .find(|(_, parameter)| parameter.name() == name)
                .map(|(position, _)| Token::Value(position)),
            None => self.names.member(name).map(Token::Read),
        };
        self.push(token.unwrap_or(Token::Keyword(name)));
    }

    fn comprehension(
        &mut self,
        whole: &'a Expr,
        parts: &[&'a Expr],
        loops: &'a [ast::Comprehension],
    ) {
        let inner = self.names.scope_of(whole.into());
        self.kind(AnyNodeRef::from(whole).kind());
        for (index, ast::Comprehension { target, iter, ifs, is_async, .. }) in
            loops.iter().enumerate()
        {
            self.mark(Family::Variant, *is_async);
            self.within(if index == 0 { self.scope } else { inner }, |writer| {
                writer.visit_expr(iter)
            });
            self.within(inner, |writer| {
                [target].into_iter().chain(ifs).for_each(|part| writer.visit_expr(part))
            });
        }
        self.push(Token::End);
        self.within(inner, |writer| parts.iter().for_each(|part| writer.visit_expr(part)));
    }

    /// Its body runs only when it is called.
    fn lambda(&mut self, lambda: &'a ast::ExprLambda) {
        let inner = self.names.scope_of(lambda.into());
        self.kind(NodeKind::ExprLambda);
        lambda.parameters.iter().for_each(|parameters| self.parameters(parameters, inner));
        let effect = self.statement.effect;
        let calls = self.statement.calls.len();
        self.within(inner, |writer| writer.visit_expr(&lambda.body));
        self.statement.effect = effect;
        self.statement.calls.truncate(calls);
    }

    /// Which of its optional parts a node has, which a walk passes over in silence.
    fn has(&mut self, parts: impl IntoIterator<Item = bool>) {
        self.push(Token::Value(hash::all(parts.into_iter().map(u64::from))));
    }
}

impl<'a> SourceOrderVisitor<'a> for Writer<'_, 'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if name.ctx != ExprContext::Load => self.bind(&name.id),
            Expr::Name(name) => self.named(self.names.look_up(self.scope, &name.id), name.ctx),
            Expr::Attribute(attribute) => match self.names.meaning(self.scope, expression) {
                Some(meaning) => self.named(meaning, attribute.ctx),
                None => self.attribute(attribute),
            },
            Expr::Call(call) => self.call(call),
            Expr::Lambda(lambda) => self.lambda(lambda),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(expression, &[elt], generators);
            }
            Expr::DictComp(ast::ExprDictComp { key, value, generators, .. }) => {
                let parts = Vec::from_iter(key.as_deref().into_iter().chain([&**value]));
                self.comprehension(expression, &parts, generators);
            }
            Expr::StringLiteral(text) => self.push(Token::Text(text.value.to_str())),
            Expr::BytesLiteral(bytes) => {
                self.push(Token::Value(hash::of(Vec::from_iter(bytes.value.bytes()))))
            }
            Expr::BooleanLiteral(boolean) => {
                self.mark(Family::Singleton, 1 + u16::from(!boolean.value))
            }
            Expr::NumberLiteral(number) => self.push(Token::Value(match &number.value {
                Number::Int(int) => int.as_u64().unwrap_or_else(|| hash::of(int.to_string())),
                Number::Float(float) => hash::all([float.to_bits()]),
                Number::Complex { real, imag } => hash::all([real.to_bits(), imag.to_bits()]),
            })),
            _ => walk_expr(self, expression),
        }
    }

    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        match node {
            // The parts of a string that was written in pieces.
            AnyNodeRef::FString(_) | AnyNodeRef::TString(_) | AnyNodeRef::Identifier(_) => {
                return TraversalSignal::Traverse;
            }
            AnyNodeRef::StringLiteral(ast::StringLiteral { value, .. })
            | AnyNodeRef::InterpolatedStringLiteralElement(
                ast::InterpolatedStringLiteralElement { value, .. },
            ) => {
                self.push(Token::Piece(value));
                return TraversalSignal::Skip;
            }
            _ => self.kind(node.kind()),
        }
        match node {
            AnyNodeRef::ExprAwait(_) | AnyNodeRef::ExprYield(_) | AnyNodeRef::ExprYieldFrom(_) => {
                self.affect(Effect::Certain);
            }
            AnyNodeRef::ExprSubscript(item) if item.ctx != ExprContext::Load => {
                self.affect(Effect::Certain)
            }
            AnyNodeRef::ExprSlice(slice) => {
                self.has([&slice.lower, &slice.upper].map(Option::is_some))
            }
            AnyNodeRef::ExprDict(dict) => self.has(dict.iter().map(|item| item.key.is_some())),
            AnyNodeRef::PatternKeyword(pattern) => self.member(&pattern.attr),
            AnyNodeRef::Keyword(keyword) => {
                self.foreign(keyword.arg.as_deref().unwrap_or_default())
            }
            AnyNodeRef::InterpolatedElement(element) => {
                self.push(Token::Value(element.conversion as u64));
                self.has([element.debug_text.is_some()]);
            }
            _ => captured(node).into_iter().for_each(|name| self.bind(name)),
        }
        TraversalSignal::Traverse
    }

    fn leave_node(&mut self, node: AnyNodeRef<'a>) {
        use NodeKind::{
            FString, Identifier, InterpolatedStringLiteralElement, StringLiteral, TString,
        };
        if ![FString, TString, Identifier, StringLiteral, InterpolatedStringLiteralElement]
            .contains(&node.kind())
        {
            self.push(Token::End);
        }
    }

    fn visit_operator(&mut self, operator: &'a Operator) {
        self.mark(Family::Operator, *operator as u16);
    }

    fn visit_unary_op(&mut self, operator: &'a UnaryOp) {
        self.mark(Family::Unary, *operator as u16);
    }

    fn visit_bool_op(&mut self, operator: &'a BoolOp) {
        self.mark(Family::Boolean, *operator as u16);
    }

    fn visit_cmp_op(&mut self, operator: &'a CmpOp) {
        self.mark(Family::Comparison, *operator as u16);
    }

    fn visit_singleton(&mut self, singleton: &'a Singleton) {
        self.mark(Family::Singleton, *singleton as u16);
    }
}
