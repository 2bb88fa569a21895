//! What expressions have beyond CEL's standard library and its string extensions.

use std::cmp::Ordering;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, ListExpr, LiteralValue};
use cel::common::functions::Function;
use cel::common::types::{BYTES_TYPE, LIST_TYPE, STRING_TYPE};
use cel::common::value::{CowVal, Val};
use cel::parser::{Macro, MacroExprHelper};
use cel::{DeclarationError, Env, ExecutionError, IdedExpr, ParseError, Value};

use super::syntax::is_variable;

const KNOWN: &str = "base64.decode base64.encode bool bytes charAt contains double duration dyn \
    endsWith flatten format getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours \
    getMilliseconds getMinutes getMonth getSeconds indexOf int join lastIndexOf lowerAscii matches \
    max min replace reverse size split startsWith string strings.quote substring sum timestamp \
    trim type uint upperAscii";

type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;
type Expansion = Result<Option<IdedExpr>, ParseError>;

/// Whether the evaluator has a function or method of this name.
pub(crate) fn is_function(name: &str) -> bool {
    KNOWN.split_ascii_whitespace().any(|known| known == name)
}

/// The name of a function such as `base64.encode`, whose first part is no variable.
pub(super) fn qualified_name(call: &CallExpr) -> Option<String> {
    let Expr::Ident(namespace) = &call.target.as_ref()?.expr else {
        return None;
    };
    Some(format!("{namespace}.{}", call.func_name)).filter(|name| is_function(name))
}

pub(super) fn add_to(environment: &mut Env) -> Result<(), DeclarationError> {
    environment.add_extension(cel::extensions::strings)?;
    environment.add_macro(Macro::receiver("bind", 3, |helper, target, arguments| {
        bind(helper, target, arguments)
    }))?;
    environment.add_extension(cel::extensions::lists)?;
    for (name, function) in [("sum", sum as Function), ("min", min), ("max", max)] {
        environment.add_overload(name, name, vec![LIST_TYPE], function)?;
        let id = format!("list.{name}");
        environment.add_member_overload(name, &id, LIST_TYPE, Vec::new(), function)?;
        let of_several = move |helper: &mut MacroExprHelper, _: &mut _, values: &mut _| {
            as_one_list(name, helper, values)
        };
        environment.add_macro(Macro::global_var_arg(name, of_several))?;
    }
    environment.add_overload("base64.encode", "encode_bytes", vec![BYTES_TYPE], encode)?;
    environment.add_overload("base64.encode", "encode_text", vec![STRING_TYPE], encode)?;
    environment.add_overload("base64.decode", "decode", vec![STRING_TYPE], decode)
}

/// `cel.bind(name, value, body)` is a loop over nothing, whose accumulator has that name.
fn bind(
    helper: &mut MacroExprHelper,
    target: &mut Option<IdedExpr>,
    arguments: &[IdedExpr],
) -> Expansion {
    let (Some(namespace), [name, value, body]) = (target, arguments) else {
        return Ok(None);
    };
    if !is_variable(namespace, "cel") {
        return Ok(None);
    }
    let Expr::Ident(variable) = &name.expr else {
        return Err(helper.new_error(name.id, "cel.bind takes a plain name first"));
    };
    let each = ComprehensionExpr {
        iter_range: helper.next_expr(Expr::List(ListExpr::new(Vec::new()))),
        iter_var: "@unused".into(),
        iter_var2: None,
        accu_var: variable.clone(),
        accu_init: value.clone(),
        loop_cond: helper.next_expr(Expr::Literal(LiteralValue::Boolean(false.into()))),
        loop_step: helper.next_expr(Expr::Literal(LiteralValue::Null)),
        result: body.clone(),
    };
    Ok(Some(helper.next_expr(Expr::Comprehension(Box::new(each)))))
}

/// `min(a, b)` is `min([a, b])`.
fn as_one_list(name: &str, helper: &mut MacroExprHelper, values: &mut Vec<IdedExpr>) -> Expansion {
    if values.len() < 2 {
        return Ok(None);
    }
    let list = helper.next_expr(Expr::List(ListExpr::new(std::mem::take(values))));
    Ok(Some(helper.next_expr(Expr::Call(CallExpr {
        func_name: name.into(),
        target: None,
        args: vec![list],
    }))))
}

fn sum<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let mut items = items_of(&arguments)?.into_iter();
    let mut total = items.next().unwrap_or(Value::Int(0));
    for item in items {
        // JSON has one kind of number, so a list may mix 1 and 1.5.
        total = match (total, item) {
            (Value::Int(whole), Value::Float(other)) | (Value::Float(other), Value::Int(whole)) => {
                Value::Float(whole as f64 + other)
            }
            (so_far, item) => (so_far + item)?,
        };
    }
    match total {
        Value::Int(_) | Value::UInt(_) | Value::Float(_) | Value::Duration(_) => give(total),
        _ => Err(ExecutionError::function_error("sum", "it takes numbers")),
    }
}

fn min<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    extreme("min", Ordering::Less, &arguments)
}

fn max<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    extreme("max", Ordering::Greater, &arguments)
}

fn extreme<'b, 'v>(name: &str, wanted: Ordering, arguments: &Arguments) -> Outcome<'b, 'v> {
    let fail = |why| ExecutionError::function_error(name, why);
    let mut items = items_of(arguments)?.into_iter();
    let mut best = items.next().ok_or_else(|| fail("the list is empty"))?;
    for item in items {
        let order = item.partial_cmp(&best);
        if order.ok_or_else(|| fail("the values cannot be compared"))? == wanted {
            best = item;
        }
    }
    give(best)
}

fn encode<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    match first_of(&arguments)? {
        Value::Bytes(bytes) => give(BASE64_STANDARD.encode(&*bytes).into()),
        Value::String(text) => give(BASE64_STANDARD.encode(&*text).into()),
        _ => Err(ExecutionError::function_error("encode", "it takes bytes")),
    }
}

/// APIs break such text into lines, and some leave its padding out.
fn decode<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let fail = || ExecutionError::function_error("decode", "the text is not base64");
    let Value::String(text) = first_of(&arguments)? else {
        return Err(fail());
    };
    let joined = text.replace(['\r', '\n'], "");
    let bytes = BASE64_STANDARD_NO_PAD.decode(joined.trim_end_matches('='));
    give(Value::Bytes(bytes.map_err(|_| fail())?.into()))
}

fn first_of(arguments: &Arguments) -> Result<Value, ExecutionError> {
    arguments
        .first()
        .map_or(Ok(Value::Null), |first| first.as_ref().try_into())
}

fn items_of(arguments: &Arguments) -> Result<Vec<Value>, ExecutionError> {
    match first_of(arguments)? {
        Value::List(items) => Ok(std::sync::Arc::unwrap_or_clone(items)),
        other => Ok(vec![other]),
    }
}

fn give<'b, 'v>(value: Value) -> Outcome<'b, 'v> {
    let value: Box<dyn Val> = value.try_into()?;
    Ok(CowVal::Owned(value))
}
