//! The names that an expression uses, so that a misspelt one fails the load and not a call.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{Expr, operators};

use super::functions::qualified_name;
use super::syntax::{children, filter_condition, is_variable, string_literal};

/// Deeper expressions are refused, so nothing below this is visited.
pub(super) const DEEPEST: usize = 100;

const TYPE_NAMES: [&str; 10] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "type",
    "uint",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct References {
    pub variables: BTreeSet<String>,
    /// The variables that are used other than by the name of a field.
    pub used_whole: BTreeSet<String>,
    /// `(variable, field)`. A field of one of `calls` counts as a field of `calls`.
    pub fields: BTreeSet<(String, String)>,
    /// `(variable, field, text)`, where that field is compared with that text.
    pub compared: BTreeSet<(String, String, String)>,
    pub functions: BTreeSet<String>,
    pub depth: usize,
}

/// The variables of the enclosing macros, each with whether it stands for one of `calls`.
type Locals<'a> = Vec<(&'a str, bool)>;

impl References {
    pub fn of(expression: &IdedExpr) -> Self {
        let mut references = References::default();
        references.visit(expression, &mut Vec::new(), 1);
        references
    }

    fn visit<'a>(&mut self, expression: &'a IdedExpr, locals: &mut Locals<'a>, depth: usize) {
        self.depth = self.depth.max(depth);
        if depth > DEEPEST {
            return;
        }
        match &expression.expr {
            Expr::Ident(name)
                if !TYPE_NAMES.contains(&name.as_str())
                    && locals.iter().all(|(local, _)| local != name) =>
            {
                self.variables.insert(name.clone());
                self.used_whole.insert(name.clone());
            }
            Expr::Select(select) => {
                if let Some((variable, field)) = field_of(expression, locals) {
                    self.fields.insert((variable.clone(), field));
                    if is_variable(&select.operand, &variable) {
                        self.variables.insert(variable);
                        return;
                    }
                }
            }
            Expr::Call(call) if qualified_name(call).is_some() => {
                for argument in &call.args {
                    self.visit(argument, locals, depth + 1);
                }
                return;
            }
            Expr::Call(call) => {
                if call
                    .func_name
                    .starts_with(|c: char| c.is_ascii_alphabetic())
                {
                    self.functions.insert(call.func_name.clone());
                }
                if let ([a, b], operators::EQUALS | operators::NOT_EQUALS | operators::IN) =
                    (&call.args[..], call.func_name.as_str())
                {
                    self.note_comparison(a, b, locals);
                    self.note_comparison(b, a, locals);
                }
            }
            Expr::Comprehension(each) => {
                self.visit(&each.iter_range, locals, depth + 1);
                self.visit(&each.accu_init, locals, depth + 1);
                let outer = locals.len();
                let over_calls = is_calls(&each.iter_range);
                locals.extend([
                    (each.accu_var.as_str(), false),
                    (
                        each.iter_var.as_str(),
                        over_calls && each.iter_var2.is_none(),
                    ),
                ]);
                locals.extend(each.iter_var2.as_deref().map(|name| (name, over_calls)));
                for part in [&each.loop_cond, &each.loop_step, &each.result] {
                    self.visit(part, locals, depth + 1);
                }
                locals.truncate(outer);
                return;
            }
            _ => {}
        }
        for child in children(expression) {
            self.visit(child, locals, depth + 1);
        }
    }

    fn note_comparison(&mut self, field: &IdedExpr, literals: &IdedExpr, locals: &Locals) {
        let Some((variable, field)) = field_of(field, locals) else {
            return;
        };
        let literals = if let Expr::List(list) = &literals.expr {
            &list.elements[..]
        } else {
            std::slice::from_ref(literals)
        };
        for literal in literals {
            if let Some(text) = string_literal(literal) {
                self.compared
                    .insert((variable.clone(), field.clone(), text.into()));
            }
        }
    }
}

fn field_of(expression: &IdedExpr, locals: &Locals) -> Option<(String, String)> {
    let Expr::Select(select) = &expression.expr else {
        return None;
    };
    let variable = match &select.operand.expr {
        Expr::Ident(name) => match locals.iter().rev().find(|(local, _)| local == name) {
            Some((_, is_call)) => is_call.then_some("calls")?,
            None => name,
        },
        Expr::Call(index)
            if index.func_name == operators::INDEX && index.args.first().is_some_and(is_calls) =>
        {
            "calls"
        }
        _ => return None,
    };
    Some((variable.into(), select.field.clone()))
}

/// Whether the expression is `calls`, or `calls` filtered.
fn is_calls(expression: &IdedExpr) -> bool {
    match &expression.expr {
        Expr::Ident(name) => name == "calls",
        Expr::Comprehension(each) => filter_condition(each).is_some() && is_calls(&each.iter_range),
        _ => false,
    }
}
