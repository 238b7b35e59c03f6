//! Edits a client's JSON settings in place, leaving the rest of the file byte for byte.
//!
//! No I/O happens here: text comes in and text goes out.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::{Value, json};

use super::HookFormat;
use crate::clients::RegisteredHook;
use crate::clients::profile::{HookEvent, Profile};
use crate::error::{Error, Kind, Result};

/// JSON with comments. Clients ignore a file with any looser syntax, so we refuse it too.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub const BOM: &str = "\u{feff}";

/// A command registered for an event.
pub struct InstalledHook {
    pub event: String,
    pub command: String,
    entry: CstObject,
    /// The object that may have a `matcher`. In a flat file, that is the entry itself.
    group: CstObject,
    is_flat: bool,
}

pub struct SettingsFile<'a> {
    path: &'a Path,
    bom: &'static str,
    root: CstRootNode,
}

impl<'a> SettingsFile<'a> {
    pub fn parse(text: &str, path: &'a Path) -> Result<Self> {
        Self::parse_with(text, path, false)
    }

    pub fn parse_with(text: &str, path: &'a Path, allow_trailing_commas: bool) -> Result<Self> {
        let syntax = ParseOptions {
            allow_trailing_commas,
            ..SYNTAX
        };
        let (bom, text) = text
            .strip_prefix(BOM)
            .map_or(("", text), |text| (BOM, text));
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let root = CstRootNode::parse(text, &syntax).map_err(|fault| {
            refusal(
                path,
                fault.line_display(),
                &fault.kind().to_string().to_lowercase(),
            )
        })?;
        Ok(Self { path, bom, root })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.bom, self.root)
    }

    /// Lists every command hook, whoever owns it.
    pub fn hooks(&self, format: HookFormat) -> Vec<InstalledHook> {
        let is_flat = format == HookFormat::Flat;
        let objects = |array: Option<CstArray>| {
            let elements = array.into_iter().flat_map(|array| array.elements());
            elements.filter_map(|element| element.as_object())
        };
        let events = self.top("hooks").and_then(|hooks| hooks.object_value());
        let mut hooks = Vec::new();
        for event in events.iter().flat_map(CstObject::properties) {
            for group in objects(event.array_value()) {
                let entries = if is_flat {
                    vec![group.clone()]
                } else {
                    objects(group.array_value("hooks")).collect()
                };
                for entry in entries {
                    hooks.extend(string(&entry, "command").map(|command| InstalledHook {
                        event: event.decoded_name().unwrap_or_default(),
                        command,
                        entry,
                        group: group.clone(),
                        is_flat,
                    }));
                }
            }
        }
        hooks
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    pub fn has_comments(&self) -> bool {
        self.root.children().iter().any(has_comment)
    }

    /// Whether it says nothing, but for keys that only describe the file.
    pub fn is_blank(&self) -> bool {
        let value = self.value();
        let mut keys = value
            .as_object()
            .into_iter()
            .flat_map(|object| object.keys());
        !self.has_comments() && keys.all(|key| key == "version" || key == "$schema")
    }

    pub fn add_hook(&self, profile: &Profile, event: &HookEvent, command: &str) -> Result<()> {
        let mut entry =
            json!({"type": "command", "command": command, "timeout": profile.timeout(event)});
        if profile.format == HookFormat::Flat {
            ensure_property(&self.root_object()?, "version", 1_u64.into());
        } else if let Some(matcher) = event.matcher {
            entry = json!({"matcher": matcher, "hooks": [entry]});
        } else {
            entry = json!({"hooks": [entry]});
        }
        self.list(["hooks", event.name])?.append(input(&entry));
        Ok(())
    }

    /// Adds a property that is not there yet, and the object for it.
    pub fn insert(&self, [outer, inner]: [&str; 2], value: &Value) -> Result<()> {
        self.object(outer)?.append(inner, input(value));
        Ok(())
    }

    /// Removes a property, and its object if that leaves it empty.
    pub fn remove(&self, keys: [&str; 2]) {
        if let Some(property) = self.property(keys) {
            remove_and_prune(property.into());
        }
    }

    /// Sets the `command` of the object at `keys`, or the first word of one that is a list.
    pub fn set_program(&self, keys: [&str; 2], program: &str) {
        let command = self
            .property(keys)
            .and_then(|entry| last(&entry.object_value()?, "command")?.value());
        let first = command
            .as_ref()
            .and_then(|command| command.as_array()?.elements().into_iter().next());
        if let Some(word) = first.or(command).and_then(|word| word.as_string_lit()) {
            word.replace_with(program.into());
        }
    }

    /// Adds the strings that the list at `keys` lacks.
    pub fn add_strings(&self, keys: [&str; 2], strings: &[String]) -> Result<()> {
        let list = self.list(keys)?;
        let present: Vec<_> = list.elements().iter().filter_map(decoded).collect();
        if present.is_empty() {
            list.ensure_multiline();
        }
        for string in strings.iter().filter(|string| !present.contains(string)) {
            list.append(string.as_str().into());
        }
        Ok(())
    }

    pub fn remove_strings(&self, keys: [&str; 2], unwanted: impl Fn(&str) -> bool) {
        let list = self.property(keys).and_then(|list| list.array_value());
        for element in list.iter().flat_map(CstArray::elements) {
            if decoded(&element).is_some_and(|string| unwanted(&string)) {
                remove_and_prune(element);
            }
        }
    }

    fn top(&self, name: &str) -> Option<CstObjectProp> {
        last(&self.root.object_value()?, name)
    }

    fn property(&self, [outer, inner]: [&str; 2]) -> Option<CstObjectProp> {
        last(&self.top(outer)?.object_value()?, inner)
    }

    fn root_object(&self) -> Result<CstObject> {
        let root = self.root.object_value_or_create();
        root.ok_or_else(|| refusal(self.path, 1, "the settings are not an object"))
    }

    /// Returns the object at a top-level key, making it if it is missing or null.
    fn object(&self, key: &str) -> Result<CstObject> {
        let holder = ensure_property(&self.root_object()?, key, CstInputValue::Object(Vec::new()));
        holder
            .object_value()
            .ok_or_else(|| self.wrong_type(&holder, "an object"))
    }

    /// Returns the list at `outer.inner`, making what is missing or null.
    fn list(&self, [outer, inner]: [&str; 2]) -> Result<CstArray> {
        let holder = ensure_property(
            &self.object(outer)?,
            inner,
            CstInputValue::Array(Vec::new()),
        );
        holder
            .array_value()
            .ok_or_else(|| self.wrong_type(&holder, "a list"))
    }

    /// Checks that a list can go at `keys`. Call it before any edit, so that an error's line
    /// number matches the user's file.
    pub fn check_list(&self, keys: [&str; 2]) -> Result<()> {
        Self::parse(&self.text(), self.path)?.list(keys).map(drop)
    }

    fn wrong_type(&self, property: &CstObjectProp, expected: &str) -> Error {
        let outer = property
            .ancestors()
            .flat_map(|node| node.previous_siblings().collect::<Vec<_>>());
        let before = property.previous_siblings().chain(outer);
        let breaks: usize = before
            .map(|node| node.to_string().matches('\n').count())
            .sum();
        let name = property.decoded_name().unwrap_or_default();
        refusal(
            self.path,
            breaks + 1,
            &format!("`{name}` is not {expected}"),
        )
    }
}

impl InstalledHook {
    pub fn registered(&self, file: &Path, is_in_project: bool) -> RegisteredHook {
        let index = |object: &CstObject| CstNode::from(object.clone()).element_index().unwrap_or(0);
        RegisteredHook {
            file: file.to_owned(),
            is_in_project,
            event: self.event.clone(),
            position: (index(&self.group), index(&self.entry)),
            matcher: string(&self.group, "matcher"),
            entry: self.entry.to_serde_value().unwrap_or_default(),
        }
    }

    pub fn set_command(&self, command: &str) {
        if let Some(property) = last(&self.entry, "command").filter(|_| self.command != command) {
            property.set_value(command.into());
        }
    }

    /// Whether it is registered for `event`, with a matcher that is wide enough.
    pub fn serves(&self, event: &HookEvent) -> bool {
        let matcher = string(&self.group, "matcher").filter(|m| !matches!(m.as_str(), "" | "*"));
        self.event == event.name && (matcher.is_none() || matcher.as_deref() == event.matcher)
    }

    /// Whether it is registered for `event`, with that event's own matcher.
    pub fn is_only_for(&self, event: &HookEvent) -> bool {
        self.event == event.name && string(&self.group, "matcher").as_deref() == event.matcher
    }

    /// Removes it, and its group unless another hook or a comment is in there.
    pub fn remove(self) {
        if self.is_flat {
            return remove_and_prune(self.entry.into());
        }
        self.entry.remove();
        let is_empty = self
            .group
            .array_value("hooks")
            .is_some_and(|list| list.elements().is_empty());
        let group = CstNode::from(self.group);
        if is_empty && !has_comment(&group) {
            remove_and_prune(group);
        }
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, value)| (key.clone(), input(value)));
            CstInputValue::Object(fields.collect())
        }
    }
}

/// Removes `node`, then each list or object that this leaves with nothing in it.
fn remove_and_prune(node: CstNode) {
    let container = node.parent();
    node.remove();
    let emptied = container.filter(|container| {
        container.children_exclude_trivia_and_tokens().is_empty()
            && !has_comment(&container.clone().into())
    });
    if let Some(property) = emptied.and_then(|container| container.parent()?.as_object_prop()) {
        remove_and_prune(property.into());
    }
}

fn has_comment(node: &CstNode) -> bool {
    node.is_comment() || node.children().iter().any(has_comment)
}

/// Of two properties with one name, clients read the last.
fn last(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let mut properties = object.properties().into_iter();
    properties.rfind(|property| property.decoded_name().as_deref() == Some(name))
}

/// Returns the property `name`, after setting it to `empty` if it was missing or null.
fn ensure_property(object: &CstObject, name: &str, empty: CstInputValue) -> CstObjectProp {
    let Some(property) = last(object, name) else {
        return object.append(name, empty);
    };
    if property
        .value()
        .is_some_and(|value| value.as_null_keyword().is_some())
    {
        property.set_value(empty);
    }
    property
}

fn string(object: &CstObject, name: &str) -> Option<String> {
    decoded(&last(object, name)?.value()?)
}

fn decoded(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

pub fn refusal(path: &Path, line: usize, cause: &str) -> Error {
    Error::new(
        Kind::Config,
        format!("{}, line {line}: {cause}", path.display()),
        "correct that line, then run the command again; the file is unchanged",
    )
}
