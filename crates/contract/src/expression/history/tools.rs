//! The tools whose entries of `calls` can change an expression's value.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, Expr, operators};

use crate::expression::syntax::{children, is_calls, is_variable, operation, string_literal};

type Tools = BTreeSet<String>;

/// `None` unless each use of `calls` is a loop that passes over all other tools' entries.
pub(super) fn needed_by(expression: &IdedExpr) -> Option<Tools> {
    if is_calls(expression) {
        return None;
    }
    let mut tools = Tools::new();
    let mut rest = children(expression);
    if let Expr::Comprehension(each) = &expression.expr
        && is_calls(&each.iter_range)
    {
        tools = noticed_by(each)?;
        rest.retain(|child| !std::ptr::eq(*child, &each.iter_range));
    }
    for child in rest {
        tools.extend(needed_by(child)?);
    }
    Some(tools)
}

/// The tools for which a step of the loop can do anything but keep the value so far.
fn noticed_by(each: &ComprehensionExpr) -> Option<Tools> {
    if each.iter_var2.is_some() {
        return None;
    }
    let entry = &each.iter_var;
    let is_so_far = |operand| is_variable(operand, &each.accu_var);
    match operation(&each.loop_step)? {
        // exists
        (operators::LOGICAL_OR, [so_far, test]) if is_so_far(so_far) => {
            exceptions(test, entry, false)
        }
        // all
        (operators::LOGICAL_AND, [so_far, test]) if is_so_far(so_far) => {
            exceptions(test, entry, true)
        }
        // exists_one, filter, and map with a condition
        (operators::CONDITIONAL, [test, _, so_far]) if is_so_far(so_far) => {
            exceptions(test, entry, false)
        }
        _ => None,
    }
}

/// Some tools, such that `test` gives `verdict` for an `entry` of any other, and never fails.
fn exceptions(test: &IdedExpr, entry: &str, verdict: bool) -> Option<Tools> {
    match (operation(test)?, verdict) {
        ((operators::LOGICAL_NOT, [inner]), _) => exceptions(inner, entry, !verdict),
        // One side decides, and in CEL it does so even if the other fails.
        ((operators::LOGICAL_AND, [left, right]), false)
        | ((operators::LOGICAL_OR, [left, right]), true) => {
            let left = exceptions(left, entry, verdict);
            let right = exceptions(right, entry, verdict);
            match (left, right) {
                (Some(left), Some(right)) => Some(&left & &right),
                (left, right) => left.or(right),
            }
        }
        ((operators::LOGICAL_AND | operators::LOGICAL_OR, [left, right]), _) => {
            let left = exceptions(left, entry, verdict)?;
            let right = exceptions(right, entry, verdict)?;
            Some(&left | &right)
        }
        ((operators::EQUALS, [left, right]), false)
        | ((operators::NOT_EQUALS, [left, right]), true) => {
            if is_tool_of(left, entry) {
                names([right])
            } else if is_tool_of(right, entry) {
                names([left])
            } else {
                None
            }
        }
        ((operators::IN, [left, right]), false) if is_tool_of(left, entry) => match &right.expr {
            Expr::List(list) => names(&list.elements),
            _ => None,
        },
        _ => None,
    }
}

fn is_tool_of(expression: &IdedExpr, entry: &str) -> bool {
    let Expr::Select(select) = &expression.expr else {
        return false;
    };
    !select.test && select.field == "tool" && is_variable(&select.operand, entry)
}

/// `None` unless all are string literals.
fn names<'a>(literals: impl IntoIterator<Item = &'a IdedExpr>) -> Option<Tools> {
    literals
        .into_iter()
        .map(|literal| string_literal(literal).map(String::from))
        .collect()
}
