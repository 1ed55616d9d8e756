//! Conditions whose value is known without running anything.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, Number, Operator, UnaryOp};

use super::names::{Meaning, Names, ScopeId};

#[derive(PartialEq, PartialOrd)]
enum Constant<'a> {
    None,
    Number(i64),
    Text(&'a str),
    /// An empty list, tuple or dict.
    Empty,
}

impl<'a> Names<'a> {
    pub fn truth(&self, scope: ScopeId, test: &'a Expr) -> Option<bool> {
        Some(match self.constant(scope, test)? {
            Constant::None | Constant::Empty => false,
            Constant::Number(number) => number != 0,
            Constant::Text(text) => !text.is_empty(),
        })
    }

    fn constant(&self, scope: ScopeId, expression: &'a Expr) -> Option<Constant<'a>> {
        let of = |part| self.constant(scope, part);
        let boolean = |value: bool| Some(Constant::Number(value.into()));
        match expression {
            Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                elts.is_empty().then_some(Constant::Empty)
            }
            Expr::Dict(dict) => dict.is_empty().then_some(Constant::Empty),
            Expr::Name(_) | Expr::Attribute(_) => match self.meaning(scope, expression)? {
                Meaning::Own(symbol) => literal(self.only_value(symbol)?),
                Meaning::Path(path) => boolean(false).filter(|_| path == "typing.TYPE_CHECKING"),
            },
            Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => {
                boolean(!self.truth(scope, &unary.operand)?)
            }
            Expr::BoolOp(ast::ExprBoolOp { op, values, .. }) => {
                let (last, others) = values.split_last()?;
                for value in others {
                    if self.truth(scope, value)? == (*op == BoolOp::Or) {
                        return of(value);
                    }
                }
                of(last)
            }
            Expr::BinOp(ast::ExprBinOp { left, op, right, .. }) => {
                let (Constant::Number(a), Constant::Number(b)) = (of(left)?, of(right)?) else {
                    return None;
                };
                let result = match op {
                    Operator::Add => a.checked_add(b),
                    Operator::Sub => a.checked_sub(b),
                    Operator::Mult => a.checked_mul(b),
                    Operator::Mod if b > 0 => a.checked_rem_euclid(b),
                    _ => None,
                };
                result.map(Constant::Number)
            }
            Expr::Compare(ast::ExprCompare { left, ops, comparators, .. }) => {
                let ([op], [right]) = (&ops[..], &comparators[..]) else { return None };
                let a = of(left)?;
                let b = of(right)?;
                let are_numbers = matches!((&a, &b), (Constant::Number(_), Constant::Number(_)));
                let has_none = a == Constant::None || b == Constant::None;
                boolean(match op {
                    _ if a == Constant::Empty || b == Constant::Empty => return None,
                    CmpOp::Eq => a == b,
                    CmpOp::NotEq => a != b,
                    CmpOp::Is if has_none => a == b,
                    CmpOp::IsNot if has_none => a != b,
                    CmpOp::Lt if are_numbers => a < b,
                    CmpOp::LtE if are_numbers => a <= b,
                    CmpOp::Gt if are_numbers => a > b,
                    CmpOp::GtE if are_numbers => a >= b,
                    _ => return None,
                })
            }
            _ => literal(expression),
        }
    }
}

/// Only what cannot be changed in place, since a variable may hold it.
fn literal(expression: &Expr) -> Option<Constant<'_>> {
    match expression {
        Expr::NoneLiteral(_) => Some(Constant::None),
        Expr::BooleanLiteral(boolean) => Some(Constant::Number(boolean.value.into())),
        Expr::NumberLiteral(ast::ExprNumberLiteral { value: Number::Int(int), .. }) => {
            int.as_i64().map(Constant::Number)
        }
        Expr::StringLiteral(text) => Some(Constant::Text(text.value.to_str())),
        _ => None,
    }
}
