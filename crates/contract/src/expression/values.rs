//! JSON to CEL and back. No number is rounded on the way.

use std::collections::HashMap;
use std::sync::Arc;

use cel::Value;
use cel::common::types::{CelBool, CelList, CelMap, CelMapKey, CelNull, CelString, CelTimestamp};
use cel::common::value::Val;
use cel::objects::{Key, Opaque};
use interlock_json::{Json, Number, Object, parse};

use super::shared::Shared;

/// What an expression can see. Values are converted once, and evaluations share them.
#[derive(Clone, Debug, Default)]
pub struct Variables(Vec<(&'static str, Box<dyn Val>)>);

/// One entry of `calls`. A clone shares it.
#[derive(Clone, Debug)]
pub struct PastCall(Shared);

/// What an entry of `calls` is made from.
pub struct CallFields<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// `read` or `write`.
    pub effect: &'a str,
    /// The tool's tags when the call was made.
    pub tags: &'a [String],
    /// When it was made, in milliseconds since 1970.
    pub at: i64,
    /// With the bound ones.
    pub args: &'a Object,
    /// How it stands.
    pub status: &'a str,
    /// Null unless it ran.
    pub result: &'a Json,
}

/// A value as expressions hold it, which may be a time or a duration.
#[derive(Clone, Debug)]
pub struct Computed(Box<dyn Val>);

impl PastCall {
    /// The entry with these fields.
    pub fn new(call: &CallFields) -> Self {
        let tags = call.tags.iter().map(|tag| string_to_cel(tag));
        PastCall(map_of([
            ("tool", string_to_cel(call.tool)),
            ("effect", string_to_cel(call.effect)),
            ("tags", list_of(tags.collect())),
            ("at", time_to_cel(call.at)),
            ("args", object_to_cel(call.args)),
            ("status", string_to_cel(call.status)),
            ("result", to_cel(call.result)),
        ]))
    }
}

#[cfg(test)]
impl PastCall {
    pub(super) fn of_read(tool: &str, args: &Object, status: &str, result: &Json) -> Self {
        PastCall::new(&CallFields {
            tool,
            effect: "read",
            tags: &[],
            at: 0,
            args,
            status,
            result,
        })
    }
}

impl Computed {
    /// The value of some JSON.
    pub fn of(value: &Json) -> Self {
        Computed(to_cel(value))
    }

    /// A value that JSON cannot hold, such as bytes, is recorded as a note.
    pub(super) fn with_json(value: Value) -> Result<(Self, Json), String> {
        let as_json = to_json(&value).unwrap_or_else(|why| format!("({why})").into());
        let value = value.try_into().map_err(|_| "it gives no value")?;
        Ok((Computed(value), as_json))
    }
}

impl Variables {
    /// Sets `now`, from milliseconds since 1970.
    #[must_use]
    pub fn with_now(self, now: i64) -> Self {
        self.with_value("now", time_to_cel(now))
    }

    pub(crate) fn with_members(self, name: &'static str, members: &[(String, Computed)]) -> Self {
        let members = members
            .iter()
            .map(|(name, value)| (&**name, value.0.clone()));
        self.with_value(name, Box::new(map_of(members)))
    }

    /// Sets a variable, in place of any of that name.
    #[must_use]
    pub fn with(self, name: &'static str, value: &Json) -> Self {
        self.with_value(name, to_cel(value))
    }

    /// As [`Variables::with`], for an object.
    #[must_use]
    pub fn with_object(self, name: &'static str, object: &Object) -> Self {
        self.with_value(name, object_to_cel(object))
    }

    /// Sets `calls`, without copying any entry.
    #[must_use]
    pub fn with_calls(self, calls: Vec<PastCall>) -> Self {
        let entries = calls.into_iter().map(|call| Box::new(call.0) as _);
        self.with_value("calls", list_of(entries.collect()))
    }

    fn with_value(mut self, name: &'static str, value: Box<dyn Val>) -> Self {
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, value));
        self
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &(&'static str, Box<dyn Val>)> {
        self.0.iter()
    }
}

/// A number that no CEL type holds exactly. It can be passed on and tested for equality; ordering
/// and arithmetic fail, and so take the safe side.
#[derive(Debug)]
struct LongNumber(Number);

impl PartialEq for LongNumber {
    fn eq(&self, other: &Self) -> bool {
        self.0.canonical() == other.0.canonical()
    }
}

impl Eq for LongNumber {}

impl Opaque for LongNumber {
    fn runtime_type_name(&self) -> &str {
        "long_number"
    }
}

fn to_cel(value: &Json) -> Box<dyn Val> {
    match value {
        Json::Null => Box::new(CelNull),
        Json::Bool(value) => Box::new(CelBool::from(*value)),
        // Only a function has no such form.
        Json::Number(number) => number_to_cel(number)
            .try_into()
            .unwrap_or_else(|_| Box::new(CelNull) as _),
        Json::String(text) => string_to_cel(text),
        Json::Array(items) => list_of(items.iter().map(to_cel).collect()),
        Json::Object(object) => object_to_cel(object),
    }
}

fn time_to_cel(millis: i64) -> Box<dyn Val> {
    let time = chrono::DateTime::from_timestamp_millis(millis).unwrap_or_default();
    Box::new(CelTimestamp::from(time.fixed_offset()))
}

fn string_to_cel(text: &str) -> Box<dyn Val> {
    Box::new(CelString::from(text.to_owned()))
}

fn object_to_cel(object: &Object) -> Box<dyn Val> {
    let members = object.members().iter();
    let members = members.map(|(name, value)| (name.as_str(), to_cel(value)));
    Box::new(map_of(members))
}

fn list_of(items: Vec<Box<dyn Val>>) -> Box<dyn Val> {
    Box::new(Shared::new(CelList::from(items)))
}

fn map_of<'a>(members: impl IntoIterator<Item = (&'a str, Box<dyn Val>)>) -> Shared {
    let map: HashMap<_, _> = members
        .into_iter()
        .map(|(name, value)| (CelMapKey::from(name.to_owned()), value))
        .collect();
    Shared::new(CelMap::from(map))
}

fn number_to_cel(number: &Number) -> Value {
    let exact_double = || {
        number.as_f64().filter(|double| {
            double_to_json(*double).is_ok_and(|back| back.canonical() == number.canonical())
        })
    };
    let value = number
        .as_i64()
        .map(Value::Int)
        .or_else(|| number.as_u64().map(Value::UInt));
    value
        .or_else(|| exact_double().map(Value::Float))
        .unwrap_or_else(|| Value::Opaque(Arc::new(LongNumber(number.clone()))))
}

fn double_to_json(double: f64) -> Result<Json, String> {
    parse(&format!("{double:?}"), 1)
        .map_err(|_| format!("it gives {double}, which JSON cannot hold"))
}

pub(super) fn to_json(value: &Value) -> Result<Json, String> {
    const NOT_JSON: &str = "it gives a value that JSON cannot hold";
    Ok(match value {
        Value::Null => Json::Null,
        Value::Bool(value) => Json::Bool(*value),
        Value::Int(value) => Json::from(*value),
        Value::UInt(value) => parse(&value.to_string(), 1).map_err(|_| NOT_JSON)?,
        Value::Float(value) => double_to_json(*value)?,
        Value::String(text) => Json::from(text.as_str()),
        Value::Timestamp(time) => Json::from(time.to_rfc3339()),
        Value::Duration(length) => Json::from(format!("{}s", length.as_seconds_f64())),
        Value::List(items) => Json::Array(items.iter().map(to_json).collect::<Result<_, _>>()?),
        Value::Map(map) => {
            let member = |(key, value): (&Key, &Value)| match key {
                Key::String(name) => Ok((name.to_string(), to_json(value)?)),
                _ => Err(NOT_JSON.to_owned()),
            };
            let mut members = map.map.iter().map(member).collect::<Result<Vec<_>, _>>()?;
            members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            Json::Object(members.into_iter().collect())
        }
        Value::Opaque(opaque) => Json::Number(
            opaque
                .downcast_ref::<LongNumber>()
                .ok_or(NOT_JSON)?
                .0
                .clone(),
        ),
        _ => return Err(NOT_JSON.into()),
    })
}

#[cfg(test)]
mod tests {
    use interlock_json::parse_object;

    use super::*;
    use crate::expression::Expression;

    const CALLS: &str = r#"[
        {"tool":"a","args":{"n":1,"tags":["x","y"]},"status":"succeeded","result":{"items":[{"id":1}],"big":1e400}},
        {"tool":"b","args":{},"status":"failed","result":null},
        {"tool":"b","args":{},"status":"failed","result":null}
    ]"#;

    fn past_call(entry: &Json) -> PastCall {
        let text = |name| entry.text(name).unwrap();
        let args = entry.get("args").unwrap().as_object().unwrap();
        let result = entry.get("result").unwrap();
        PastCall::of_read(text("tool"), args, text("status"), result)
    }

    #[test]
    fn shared_values_behave_as_cels_own() {
        let calls = parse(CALLS, 8).unwrap();
        let calls = calls.as_array().unwrap().iter().map(past_call).collect();
        let shared = Variables::default().with_calls(calls);
        let plain = Value::try_from(shared.0[0].1.as_ref()).unwrap();
        let plain = Variables::default().with_value("calls", plain.try_into().unwrap());
        let literal = "{'tool': 'b', 'args': {}, 'status': 'failed', 'result': null}";
        let with_values = [
            "calls",
            "size(calls) + calls.size() + size(calls[0]) + calls[0].args.tags.size()",
            "[calls[1] == calls[2], calls[0] == calls[1], calls[0] != calls[1], calls == calls]",
            "[calls[1] == $, $ == calls[1], $ in calls, calls[1] in [$], [$, $] == [calls[1], calls[2]]]",
            "[has(calls[0].result.items), has(calls[0].nothing), 'tool' in calls[0], 'x' in calls[0].args.tags]",
            "calls.map(c, c)[0]['args'].tags[1]",
            "calls.filter(c, c.tool == 'a')[0].result.items[0].id",
            "calls.map(c, {'call': c})[0].call.result.big",
            "calls[0].result.big == calls[0].result.big",
            "calls + [1] + calls",
            "calls[0].all(field, field in calls[1])",
            "[type(calls) == list, type(calls[0]) == map, dyn(calls)[0u].tool, calls[1.0].tool]",
            "calls[0].args.tags.join('-') + calls.map(c, c.args)[0].tags.join()",
            "'%s %s'.format(calls[0].args.tags) + '%s'.format([calls[1]])",
        ];
        let with_errors = [
            "calls[3]",
            "calls['a']",
            "calls.tool",
            "calls[0].nothing",
            "calls.map(c, c)[0].nothing",
            "calls.map(c, c.args)[0].tags[2]",
            "calls[1].args + 1",
            "calls < calls",
            "{calls[1].args: 1}",
            "string(calls)",
        ];
        for source in with_values.iter().chain(&with_errors) {
            let expression = Expression::compile(&source.replace('$', literal)).unwrap();
            let value = expression.value(&shared);
            assert_eq!(value, expression.value(&plain), "{source}");
            assert_eq!(
                value.is_ok(),
                with_values.contains(source),
                "{source}: {value:?}"
            );
        }
    }

    #[test]
    fn an_evaluation_copies_no_entry() {
        let args = parse_object(r#"{"n":1}"#, 8).unwrap();
        let call = PastCall::of_read("a", &args, "succeeded", &Json::Null);
        let variables = Variables::default().with_calls(vec![call.clone()]);
        let mut context = cel::Context::default();
        context.add_variable_as_val("calls", variables.0[0].1.clone());
        let address =
            |entry: &dyn Val| std::ptr::from_ref(entry.downcast_ref::<CelMap>().unwrap()).addr();
        for source in [
            "calls[0]",
            "calls.filter(c, c.args.n == 1)[0]",
            "(calls + calls)[1]",
        ] {
            let program = cel::Env::stdlib().compile(source).unwrap();
            let entry = Value::resolve_val(program.expression(), &context).unwrap();
            assert_eq!(address(entry.as_ref()), address(&call.0), "{source}");
        }
    }
}
