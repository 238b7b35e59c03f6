//! Edits a client's JSON settings in place, leaving the rest of the file byte for byte.
//!
//! No I/O happens here: text comes in and text goes out.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};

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

const BOM: &str = "\u{feff}";

/// A command registered for an event.
pub struct InstalledHook {
    pub event: String,
    pub command: String,
    entry: CstObject,
    group: CstObject,
}

pub struct SettingsFile<'a> {
    path: &'a Path,
    bom: &'static str,
    root: CstRootNode,
}

impl<'a> SettingsFile<'a> {
    pub fn parse(text: &str, path: &'a Path) -> Result<Self> {
        let (bom, text) = text
            .strip_prefix(BOM)
            .map_or(("", text), |text| (BOM, text));
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let root = CstRootNode::parse(text, &SYNTAX).map_err(|fault| {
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
    pub fn hooks(&self) -> Vec<InstalledHook> {
        let objects = |array: Option<CstArray>| {
            let elements = array.into_iter().flat_map(|array| array.elements());
            elements.filter_map(|element| element.as_object())
        };
        let events = self.top("hooks").and_then(|hooks| hooks.object_value());
        let mut hooks = Vec::new();
        for event in events.iter().flat_map(CstObject::properties) {
            for group in objects(event.array_value()) {
                for entry in objects(group.array_value("hooks")) {
                    hooks.extend(string(&entry, "command").map(|command| InstalledHook {
                        event: event.decoded_name().unwrap_or_default(),
                        command,
                        entry,
                        group: group.clone(),
                    }));
                }
            }
        }
        hooks
    }

    pub fn value(&self) -> serde_json::Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    pub fn has_comments(&self) -> bool {
        self.root.children().iter().any(has_comment)
    }

    pub fn add_hook(&self, profile: &Profile, event: &HookEvent, command: &str) -> Result<()> {
        let field = |name: &str, value: CstInputValue| (name.to_owned(), value);
        let entry = CstInputValue::Object(vec![
            field("type", "command".into()),
            field("command", command.into()),
            field("timeout", profile.timeout(event).into()),
        ]);
        let matcher = event
            .matcher
            .map(|matcher| field("matcher", matcher.into()));
        let entries = field("hooks", CstInputValue::Array(vec![entry]));
        let group = matcher.into_iter().chain([entries]).collect();
        self.list(["hooks", event.name])?
            .append(CstInputValue::Object(group));
        Ok(())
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

    pub fn remove_strings(&self, [outer, inner]: [&str; 2], unwanted: impl Fn(&str) -> bool) {
        let list = self
            .top(outer)
            .and_then(|outer| last(&outer.object_value()?, inner)?.array_value());
        for element in list.iter().flat_map(CstArray::elements) {
            if decoded(&element).is_some_and(|string| unwanted(&string)) {
                remove_and_prune(element);
            }
        }
    }

    fn top(&self, name: &str) -> Option<CstObjectProp> {
        last(&self.root.object_value()?, name)
    }

    /// Returns the list at `outer.inner`, making what is missing or null.
    fn list(&self, [outer, inner]: [&str; 2]) -> Result<CstArray> {
        let root = self.root.object_value_or_create();
        let root = root.ok_or_else(|| refusal(self.path, 1, "the settings are not an object"))?;
        let holder = ensure_property(&root, outer, CstInputValue::Object(Vec::new()));
        let object = holder
            .object_value()
            .ok_or_else(|| self.wrong_type(&holder, "an object"))?;
        let holder = ensure_property(&object, inner, CstInputValue::Array(Vec::new()));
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

    /// Removes it, and its group unless another hook or a comment is in there.
    pub fn remove(self) {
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
