//! A tool's parameters, from which come both its schema and the check of a call.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::error::{Error, Kind, Result};
use crate::text::{clip, printable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParameterType {
    Text,
    RequiredText,
    List,
    Switch,
    Count,
}

/// Its name, its type, and what the model is told about it, if anything.
#[derive(Debug, Clone, Copy)]
pub struct Parameter(pub &'static str, pub ParameterType, pub &'static str);

/// Returns the JSON Schema of an object with these parameters.
pub fn schema(parameters: &[Parameter]) -> Map<String, Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for &Parameter(name, kind, about) in parameters {
        let mut property = match kind {
            ParameterType::Text | ParameterType::RequiredText => json!({"type": "string"}),
            ParameterType::List => json!({"type": "array", "items": {"type": "string"}}),
            ParameterType::Switch => json!({"type": "boolean"}),
            ParameterType::Count => json!({"type": "integer"}),
        };
        if !about.is_empty() {
            property["description"] = about.into();
        }
        properties.insert(name.to_owned(), property);
        if kind == ParameterType::RequiredText {
            required.push(name);
        }
    }
    let mut schema = Map::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
    ]);
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    schema
}

/// The arguments of a call, each of its parameter's type.
pub struct Arguments(BTreeMap<&'static str, Value>);

impl Arguments {
    pub fn check(tool: &str, parameters: &[Parameter], given: Map<String, Value>) -> Result<Self> {
        let mut arguments = BTreeMap::new();
        for (key, value) in given {
            let Some(&Parameter(name, kind, _)) = parameters.iter().find(|known| known.0 == key)
            else {
                let names: Vec<_> = parameters.iter().map(|known| known.0).collect();
                return Err(Error::new(
                    Kind::Usage,
                    format!("`{tool}` has no argument `{}`", printable(&clip(&key, 40))),
                    format!("call it again with only these: {}", names.join(", ")),
                ));
            };
            let value = read(kind, value).map_err(|expected| {
                let hint = format!("call `{tool}` again with that corrected; nothing was done");
                Error::new(Kind::Usage, format!("`{name}` must be {expected}"), hint)
            })?;
            arguments.extend(value.map(|value| (name, value)));
        }
        let is_missing = |known: &&Parameter| {
            known.1 == ParameterType::RequiredText && !arguments.contains_key(known.0)
        };
        match parameters.iter().find(is_missing) {
            Some(Parameter(name, ..)) => Err(Error::new(
                Kind::Usage,
                format!("`{name}` is missing or empty"),
                format!("call `{tool}` again with some text in it"),
            )),
            None => Ok(Self(arguments)),
        }
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(self.0.get(name)?.as_str()?.to_owned())
    }

    pub fn list(&self, name: &str) -> Vec<String> {
        let items = self
            .0
            .get(name)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        items.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value == true)
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.0.get(name)?.as_u64()?.try_into().ok()
    }
}

/// Returns the value in its proper type, `None` if it says nothing, or what was expected.
///
/// Models fill in arguments that they have no use for, give one item without its list, and give an
/// issue as a number. None of that is ambiguous, so it is accepted.
fn read(kind: ParameterType, value: Value) -> std::result::Result<Option<Value>, &'static str> {
    match (kind, value) {
        (_, Value::Null) => Ok(None),
        (_, Value::String(text)) if text.trim().is_empty() => Ok(None),
        (ParameterType::Text | ParameterType::RequiredText, value) => text_of(&value)
            .map(|text| Some(text.into()))
            .ok_or("a string"),
        (ParameterType::List, value) => {
            let items = match value {
                Value::Array(items) => items,
                // Some models write the array inside a string.
                Value::String(text) => match serde_json::from_str::<Vec<String>>(&text) {
                    Ok(items) => items.into_iter().map(Value::from).collect(),
                    Err(_) => vec![text.into()],
                },
                other => vec![other],
            };
            let texts: Option<Vec<_>> = items.iter().map(text_of).collect();
            let mut texts = texts.ok_or("an array of strings")?;
            texts.retain(|text| !text.is_empty());
            Ok(Some(texts.into()))
        }
        (ParameterType::Switch, value) if value.is_boolean() => Ok(Some(value)),
        (ParameterType::Switch, _) => Err("true or false"),
        (ParameterType::Count, value) if value.is_u64() => Ok(Some(value)),
        (ParameterType::Count, _) => Err("a whole number"),
    }
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
