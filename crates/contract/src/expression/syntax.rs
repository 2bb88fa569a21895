//! Shapes in a parsed expression, whose macros are already expanded to loops.

use cel::IdedExpr;
use cel::common::ast::{ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};

/// The operator or global function that `expression` applies, and its operands.
pub(super) fn operation(expression: &IdedExpr) -> Option<(&str, &[IdedExpr])> {
    match &expression.expr {
        Expr::Call(call) if call.target.is_none() => Some((&call.func_name, &call.args)),
        _ => None,
    }
}

pub(super) fn is_variable(expression: &IdedExpr, variable: &str) -> bool {
    matches!(&expression.expr, Expr::Ident(name) if name == variable)
}

pub(super) fn string_literal(expression: &IdedExpr) -> Option<&str> {
    match &expression.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// The condition, if the loop is a `filter`: `condition ? so_far + [element] : so_far`.
pub(super) fn filter_condition(each: &ComprehensionExpr) -> Option<&IdedExpr> {
    let (operators::CONDITIONAL, [condition, kept, _]) = operation(&each.loop_step)? else {
        return None;
    };
    let (operators::ADD, [_, added]) = operation(kept)? else {
        return None;
    };
    let Expr::List(added) = &added.expr else {
        return None;
    };
    match &added.elements[..] {
        [element] if is_variable(element, &each.iter_var) => Some(condition),
        _ => None,
    }
}

/// The expressions directly inside this one.
pub(super) fn children(expression: &IdedExpr) -> Vec<&IdedExpr> {
    let entries = match &expression.expr {
        Expr::Select(select) => return vec![&select.operand],
        Expr::Call(call) => {
            let target = call.target.as_deref();
            return target.into_iter().chain(&call.args).collect();
        }
        Expr::List(list) => return list.elements.iter().collect(),
        Expr::Comprehension(each) => {
            return vec![
                &each.iter_range,
                &each.accu_init,
                &each.loop_cond,
                &each.loop_step,
                &each.result,
            ];
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Unspecified => return Vec::new(),
        Expr::Map(map) => &map.entries,
        Expr::Struct(message) => &message.entries,
    };
    let mut children = Vec::new();
    for entry in entries {
        match &entry.expr {
            EntryExpr::MapEntry(entry) => children.extend([&entry.key, &entry.value]),
            EntryExpr::StructField(field) => children.push(&field.value),
        }
    }
    children
}

/// A leading dot names the global variable, whatever a loop has called its own.
pub(super) fn is_calls(expression: &IdedExpr) -> bool {
    is_variable(expression, "calls") || is_variable(expression, ".calls")
}
