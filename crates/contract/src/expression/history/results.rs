//! Whether an expression can see the `result` of an entry of `calls`.
//!
//! Entries are followed through filters, indexes and loop variables. One that goes anywhere else
//! counts as read whole.

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr, operators};

use crate::expression::syntax::{children, filter_condition, is_calls, operation, string_literal};

/// What an expression's value is made of.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// `calls`, or some of it.
    Entries,
    Entry,
    /// Nothing that a result can change.
    NoResult,
}

/// The variables of the enclosing loops, innermost last.
type Locals<'a> = [(&'a str, Holds)];

pub(super) fn are_read_by(expression: &IdedExpr) -> bool {
    holds(expression, &[]) != Some(Holds::NoResult)
}

/// `None` if a result may be read.
fn holds(expression: &IdedExpr, locals: &Locals) -> Option<Holds> {
    if let Some((operators::INDEX, [container, index])) = operation(expression) {
        require_no_result(index, locals)?;
        return match holds(container, locals)? {
            Holds::Entries => Some(Holds::Entry),
            Holds::Entry => field_of_entry(string_literal(index)?),
            Holds::NoResult => Some(Holds::NoResult),
        };
    }
    match &expression.expr {
        Expr::Ident(name) => match locals.iter().rfind(|(local, _)| local == name) {
            Some((_, held)) => Some(*held),
            None if is_calls(expression) => Some(Holds::Entries),
            None => Some(Holds::NoResult),
        },
        Expr::Select(select) => match holds(&select.operand, locals)? {
            Holds::Entries => None,
            Holds::Entry => field_of_entry(&select.field),
            Holds::NoResult => Some(Holds::NoResult),
        },
        Expr::Call(call) if call.func_name == "size" => {
            for child in children(expression) {
                holds(child, locals)?;
            }
            Some(Holds::NoResult)
        }
        Expr::Comprehension(each) => loop_holds(each, locals),
        _ => {
            for child in children(expression) {
                require_no_result(child, locals)?;
            }
            Some(Holds::NoResult)
        }
    }
}

fn loop_holds(each: &ComprehensionExpr, locals: &Locals) -> Option<Holds> {
    let range = holds(&each.iter_range, locals)?;
    let element = match range {
        Holds::NoResult => Holds::NoResult,
        Holds::Entries if each.iter_var2.is_none() => Holds::Entry,
        _ => return None,
    };
    let inner = [locals, &[(each.iter_var.as_str(), element)]].concat();
    if let Some(condition) = filter_condition(each) {
        require_no_result(condition, &inner)?;
        return Some(range);
    }
    require_no_result(&each.accu_init, locals)?;
    for part in [&each.loop_cond, &each.loop_step, &each.result] {
        require_no_result(part, &inner)?;
    }
    Some(Holds::NoResult)
}

fn field_of_entry(field: &str) -> Option<Holds> {
    (field != "result").then_some(Holds::NoResult)
}

fn require_no_result(expression: &IdedExpr, locals: &Locals) -> Option<()> {
    (holds(expression, locals)? == Holds::NoResult).then_some(())
}
