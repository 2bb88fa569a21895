//! Makes each use of a variable inside a macro's loop a step of [`crate::cost_limit`].

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, operators};

use super::functions::qualified_name;

pub(super) const SPEND: &str = "spend_step";

/// Says whether it added a step.
pub(super) fn add_steps(expression: &mut IdedExpr, in_loop: bool) -> bool {
    let children: Vec<&mut IdedExpr> = match &mut expression.expr {
        Expr::Ident(name) if in_loop && !name.starts_with(['@', '_']) => {
            let call = |name: &str, args| IdedExpr {
                id: 0,
                expr: Expr::Call(CallExpr {
                    func_name: name.into(),
                    target: None,
                    args,
                }),
            };
            *expression = call(
                operators::CONDITIONAL,
                vec![
                    call(SPEND, Vec::new()),
                    expression.clone(),
                    expression.clone(),
                ],
            );
            return true;
        }
        Expr::Comprehension(each) => {
            return add_steps(&mut each.iter_range, in_loop)
                | add_steps(&mut each.accu_init, in_loop)
                | add_steps(&mut each.loop_step, true)
                | add_steps(&mut each.result, in_loop);
        }
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Call(call) if qualified_name(call).is_some() => call.args.iter_mut().collect(),
        Expr::Call(call) => call
            .target
            .as_deref_mut()
            .into_iter()
            .chain(&mut call.args)
            .collect(),
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().filter_map(|entry| {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    Some(entry)
                } else {
                    None
                }
            });
            entries
                .flat_map(|entry| [&mut entry.key, &mut entry.value])
                .collect()
        }
        _ => Vec::new(),
    };
    children
        .into_iter()
        .map(|child| add_steps(child, in_loop))
        .filter(|added| *added)
        .count()
        > 0
}
