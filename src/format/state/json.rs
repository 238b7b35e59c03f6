//! Parses JSON into the tree.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;

use super::Fault;
use super::tree::{MAX_DEPTH, Node, NodeResult, Value, too_deep};

/// Comments and trailing commas are accepted, as people write this by hand too.
pub fn parse(text: &str) -> NodeResult {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map_err(|fault| {
            let message = fault.kind().to_string().to_lowercase();
            Fault::new(
                fault.line_display(),
                message,
                "correct that line; the file is JSON",
            )
        })?;
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    match parsed.value {
        Some(value) => node(value, &line_ends, 0),
        None => Ok(Node::empty()),
    }
}

fn node(json: ast::Value<'_>, line_ends: &[usize], depth: usize) -> NodeResult {
    let line_at = |offset| line_ends.partition_point(|&end| end < offset) + 1;
    let line = line_at(json.start());
    if depth > MAX_DEPTH {
        return Err(too_deep(line));
    }
    let child = |json| node(json, line_ends, depth + 1);
    let pair = |property: ast::ObjectProp<'_>| {
        let key = Node {
            line: line_at(property.start()),
            value: Value::Text(property.name.into_string()),
        };
        Ok((key, node(property.value, line_ends, depth + 1)?))
    };
    let value = match json {
        ast::Value::NullKeyword(_) => Value::Null(String::new()),
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::NumberLit(number) => Value::Text(number.value.to_owned()),
        ast::Value::BooleanLit(switch) => Value::Text(switch.value.to_string()),
        ast::Value::Array(array) => Value::List(
            array
                .elements
                .into_iter()
                .map(child)
                .collect::<Result<_, _>>()?,
        ),
        ast::Value::Object(object) => Value::Map(
            object
                .properties
                .into_iter()
                .map(pair)
                .collect::<Result<_, _>>()?,
        ),
    };
    Ok(Node { line, value })
}
