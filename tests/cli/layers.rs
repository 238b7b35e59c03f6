//! The source keeps to its layers. Each rule is checked on `src/`, and on made-up code that breaks it.

mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rstest::rstest;

use source::{Located, Source};

/// A layer imports only those after it. That alone keeps `model` to `text` and `error`,
/// and the pure layers from the ones with effects.
const LAYERS: [&str; 17] = [
    "cli", "hook", "mcp", "ops", "engine", "clients", "store", "tracker", "git", "config",
    "system", "lint", "format", "redact", "model", "text", "error",
];
const FRONT_ENDS: [&str; 3] = ["cli", "hook", "mcp"];
const BEHIND_OPS: [&str; 4] = ["store", "tracker", "engine", "git"];
const PURE: [&str; 5] = ["lint", "format", "redact", "model", "text"];
const EFFECTS: [&str; 4] = ["fs", "process", "net", "env"];
const CLIENTS: [&str; 6] = ["claude", "codex", "gemini", "copilot", "opencode", "cursor"];
/// In these layers, a cursor is a position among an issue's comments.
const WITH_CURSORS: [&str; 4] = ["engine", "store", "tracker", "model"];

/// Returns one line for each violation.
type Rule = fn(&Source) -> Vec<String>;

impl<T> Located<T> {
    /// Returns the top-level module that its file belongs to.
    fn layer(&self) -> &str {
        self.file.split(['/', '.']).next().unwrap()
    }

    fn report(&self, what: &str) -> String {
        format!("src/{}:{}: {what}", self.file, self.line)
    }
}

fn rank(layer: &str) -> Option<usize> {
    LAYERS.iter().position(|&known| known == layer)
}

/// Reports the paths below `root` that `is_wrong` rejects, given their layer and the name after `root`.
///
/// That name is `None` for a glob or an alias of `root` itself, which would hide what is used.
fn paths_below(
    source: &Source,
    root: &str,
    is_wrong: impl Fn(&str, Option<&str>) -> bool,
) -> Vec<String> {
    source
        .paths
        .iter()
        .filter(|path| path.item.first().is_some_and(|first| first == root))
        .filter(|path| is_wrong(path.layer(), path.item.get(1).map(String::as_str)))
        .map(|path| path.report(&path.item.join("::")))
        .collect()
}

fn every_module_is_a_layer(source: &Source) -> Vec<String> {
    let modules = source.top_level_modules.iter();
    modules
        .filter(|module| rank(&module.item).is_none())
        .map(|module| module.report(&format!("mod {}", module.item)))
        .collect()
}

fn imports_run_down(source: &Source) -> Vec<String> {
    paths_below(source, "crate", |from, to| {
        let Some(own) = rank(from) else { return false };
        let runs_down = to.and_then(rank).is_some_and(|other| other >= own);
        !runs_down || (from, to) == ("engine", Some("clients"))
    })
}

fn front_ends_go_through_ops(source: &Source) -> Vec<String> {
    paths_below(source, "crate", |from, to| {
        FRONT_ENDS.contains(&from) && to.is_some_and(|to| BEHIND_OPS.contains(&to))
    })
}

fn pure_layers_have_no_effects(source: &Source) -> Vec<String> {
    paths_below(source, "std", |from, to| {
        PURE.contains(&from) && to.is_none_or(|to| EFFECTS.contains(&to))
    })
}

fn the_working_directory_stays(source: &Source) -> Vec<String> {
    let paths = source.paths.iter();
    paths
        .filter(|path| path.item.iter().any(|name| name == "set_current_dir"))
        .map(|path| path.report("set_current_dir"))
        .collect()
}

/// Each service's `wire.rs` uses that service's own names, so those may repeat.
fn a_type_name_has_one_meaning(source: &Source) -> Vec<String> {
    let mut first_seen = BTreeMap::new();
    let mut repeats = Vec::new();
    for name in &source.types {
        if Path::new(&name.file).ends_with("wire.rs") {
            continue;
        }
        match first_seen.get(&name.item) {
            Some(file) => {
                repeats.push(name.report(&format!("{} is also in src/{file}", name.item)))
            }
            None => drop(first_seen.insert(&name.item, &name.file)),
        }
    }
    repeats
}

fn a_client_is_named_only_in_its_folder(source: &Source) -> Vec<String> {
    let mut reports = Vec::new();
    for line in source
        .lines
        .iter()
        .filter(|line| line.file != "clients/mod.rs")
    {
        let text = line.item.to_lowercase();
        for client in CLIENTS {
            let is_other_word = client == "cursor" && WITH_CURSORS.contains(&line.layer());
            if text.contains(client)
                && !is_other_word
                && !line.file.starts_with(&format!("clients/{client}/"))
            {
                reports.push(line.report(client));
            }
        }
    }
    reports
}

fn add_files(folder: &Path, prefix: &str, files: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            add_files(&path, &format!("{name}/"), files);
        } else if name.ends_with(".rs") {
            files.insert(name, fs::read_to_string(path).unwrap());
        }
    }
}

#[rstest]
#[case::every_module_is_a_layer(every_module_is_a_layer)]
#[case::imports_run_down(imports_run_down)]
#[case::front_ends_go_through_ops(front_ends_go_through_ops)]
#[case::pure_layers_have_no_effects(pure_layers_have_no_effects)]
#[case::the_working_directory_stays(the_working_directory_stays)]
#[case::a_type_name_has_one_meaning(a_type_name_has_one_meaning)]
#[case::a_client_is_named_only_in_its_folder(a_client_is_named_only_in_its_folder)]
fn the_source_keeps_the_rule(#[case] rule: Rule) {
    let mut files = BTreeMap::new();
    add_files(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        "",
        &mut files,
    );
    let source = Source::read(&files);
    assert!(
        source.types.iter().any(|name| name.layer() == "model"),
        "the source was not read"
    );
    let violations = rule(&source);
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

/// Returns a crate that has `code` in `file`, and the modules that lead there.
fn made_up(file: &str, code: &str) -> Source {
    let mut files = BTreeMap::from([(file.to_owned(), code.to_owned())]);
    if file != "lib.rs" {
        let (mut parent, mut folder) = ("lib.rs".to_owned(), String::new());
        for name in file
            .trim_end_matches(".rs")
            .trim_end_matches("/mod")
            .split('/')
        {
            files.insert(parent, format!("mod {name};"));
            folder = format!("{folder}{name}/");
            parent = format!("{folder}mod.rs");
        }
    }
    Source::read(&files)
}

#[rstest]
#[case("use crate::ops::Project;")]
#[case("pub use crate::ops as above;")]
#[case("use crate::{model::Time, ops::Project};")]
#[case("use crate::{model::{Time, Place}, {text, ops}};")]
#[case("use {std::fmt, crate::ops};")]
#[case("use super::super::ops::Project;")]
#[case("use self::super::{super::ops, Store};")]
#[case("mod inner { use super::super::super::ops; }")]
#[case("use crate::r#ops;")]
#[case("use crate::*;")]
#[case("use crate as root;")]
#[case("use super::super::{self as root};")]
#[case("use crate::ExportedByTheRoot;")]
#[case("fn f() { crate::ops::save::<u8>(); }")]
#[case("fn f(list: Vec<crate::ops::Project>) {}")]
#[case("fn f() { crate::model::parse::<crate::ops::Project>(); }")]
#[case("struct Pair(pub (crate::ops::Project, u8));")]
#[case("impl crate::ops::Host for Store {}")]
#[case(r#"fn f() { format!("{}", crate::ops::NAME); }"#)]
#[case("macro_rules! m { () => { $crate::ops::save() }; }")]
#[case(r#"#[serde(with = "crate::ops::time")] struct Entry;"#)]
#[case("#[arg(value_parser = crate::ops::parse)] struct Entry;")]
#[case("#[cfg(not(test))] use crate::ops;")]
#[case("#[cfg(any(test, unix))] use crate::ops;")]
#[case("#[cfg(test)] use std::{fs, io}; use crate::ops;")]
#[case("#[cfg(test)] mod tests {} use crate::ops;")]
#[case("struct Entry { #[cfg(test)] count: u8, project: crate::ops::Project }")]
#[case("fn f() { #[cfg(test)] step(); crate::ops::save(); }")]
fn an_upward_path_is_caught_however_it_is_written(#[case] code: &str) {
    let violations = imports_run_down(&made_up("store/outbox.rs", code));
    assert_eq!(violations.len(), 1, "{violations:?}");
}

#[rstest]
#[case("use crate::{model::Time, store::Store};")]
#[case("use super::*; use super::ops; use super::super::model;")]
#[case("mod inner { use super::super::ops; }")]
#[case("pub(crate) fn f(&self) {} pub(super) struct A; pub(in crate::store) struct B;")]
#[case("//! crate::ops\n/// [`crate::ops`]\nconst A: &str = \"crate::ops\"; // crate::ops")]
#[case("#[cfg(test)] mod tests { use crate::ops; }")]
#[case("#[cfg(test)] mod in_a_file_of_its_own;")]
#[case("#[cfg(all(unix, test))] #[inline] fn f<A, B>() { crate::ops::save() }")]
#[case("#[cfg(any(test, fuzzing))] impl<A, B> crate::ops::Host for Pair<A, B> {}")]
#[case("fn f() { #[cfg(test)] if a { b() } else { crate::ops::save() } }")]
fn downward_paths_and_test_code_pass(#[case] code: &str) {
    assert_eq!(imports_run_down(&made_up("store/outbox.rs", code)), [""; 0]);
}

#[rstest]
#[case(every_module_is_a_layer, "agent/mod.rs", "")]
#[case(every_module_is_a_layer, "lib.rs", "pub mod utils {}")]
#[case(imports_run_down, "engine/mod.rs", "use crate::clients::Client;")]
#[case(imports_run_down, "hook/mod.rs", "use super::cli;")]
#[case(imports_run_down, "lint/rule.rs", "use crate::system::disk;")]
#[case(imports_run_down, "model/ids.rs", "use crate::redact::Redactor;")]
#[case(imports_run_down, "error.rs", "use super::text;")]
#[case(front_ends_go_through_ops, "cli/save.rs", "use crate::{ops, store};")]
#[case(
    front_ends_go_through_ops,
    "cli/save.rs",
    "fn f(_: crate::tracker::Locator) {}"
)]
#[case(front_ends_go_through_ops, "hook/mod.rs", "use super::engine;")]
#[case(front_ends_go_through_ops, "hook/mod.rs", "use crate::git::Workspace;")]
#[case(
    pure_layers_have_no_effects,
    "text/mod.rs",
    "use std::{fmt, fs::File};"
)]
#[case(
    pure_layers_have_no_effects,
    "lint/mod.rs",
    "fn f() { std::process::exit(1) }"
)]
#[case(
    pure_layers_have_no_effects,
    "model/mod.rs",
    "struct A { to: ::std::net::TcpStream }"
)]
#[case(
    pure_layers_have_no_effects,
    "redact/mod.rs",
    "use std::env as variables;"
)]
#[case(pure_layers_have_no_effects, "format/mod.rs", "use std::*;")]
#[case(
    the_working_directory_stays,
    "cli/mod.rs",
    "fn f() { env::set_current_dir(to); }"
)]
#[case(
    the_working_directory_stays,
    "ops/mod.rs",
    "use std::env::{set_current_dir as enter};"
)]
#[case(
    a_type_name_has_one_meaning,
    "ops/mod.rs",
    "struct A; mod b { enum A {} }"
)]
#[case(
    a_type_name_has_one_meaning,
    "ops/mod.rs",
    "trait A {} fn f() -> impl B { type A = u8; }"
)]
#[case(
    a_type_name_has_one_meaning,
    "ops/rewire.rs",
    "type A = u8; impl B { fn f() { struct A; } }"
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "hook/mod.rs",
    "// As Claude Code does."
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "cli/mod.rs",
    r#"const A: &str = "CODEX_HOME";"#
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "clients/install.rs",
    "fn is_gemini() {}"
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "clients/codex/mod.rs",
    "use super::claude;"
)]
fn a_violation_is_caught(#[case] rule: Rule, #[case] file: &str, #[case] code: &str) {
    let violations = rule(&made_up(file, code));
    assert_eq!(violations.len(), 1, "{violations:?}");
}

#[rstest]
#[case(
    every_module_is_a_layer,
    "lib.rs",
    "mod simulation; mod fuzz; #[cfg(test)] mod testing;"
)]
#[case(
    front_ends_go_through_ops,
    "ops/save.rs",
    "use crate::{engine, git, store, tracker};"
)]
#[case(pure_layers_have_no_effects, "system/disk.rs", "use std::fs;")]
#[case(
    pure_layers_have_no_effects,
    "text/mod.rs",
    r#"use std::fmt; const A: &str = env!("A");"#
)]
#[case(
    a_type_name_has_one_meaning,
    "tracker/wire.rs",
    "struct A; mod b { struct A; }"
)]
#[case(
    a_type_name_has_one_meaning,
    "ops/mod.rs",
    "struct A; trait B { type A; } impl B for C { type A = u8; }"
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "clients/mod.rs",
    "enum Client { Claude, Codex }"
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "clients/claude/reply.rs",
    "struct Claude;"
)]
#[case(
    a_client_is_named_only_in_its_folder,
    "ops/mod.rs",
    "/// Claude\n#[cfg(test)]\nmod tests {\n// Codex\n}"
)]
fn an_exception_passes(#[case] rule: Rule, #[case] file: &str, #[case] code: &str) {
    assert_eq!(rule(&made_up(file, code)), [""; 0]);
}
