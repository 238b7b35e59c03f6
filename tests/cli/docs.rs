//! Keeps the manual true to the binary.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

use crate::support::Sandbox;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paths = docs
        .filter(|path| path.is_file())
        .chain([root.join("README.md")]);
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_command_and_flag_is_in_the_manual() {
    let sandbox = Sandbox::without_git();
    let manual: String = pages().into_iter().map(|(_, text)| text).collect();
    let (command, flag) = (
        Regex::new(r"(?m)^  ([a-z]+)  ").unwrap(),
        Regex::new(r"--[a-z-]+").unwrap(),
    );
    let help = sandbox.run(&["--help"]).ok().stdout;
    let commands: Vec<_> = command
        .captures_iter(&help)
        .map(|found| found[1].to_owned())
        .filter(|name| name != "help")
        .collect();
    assert!(commands.len() > 10, "{help}");
    for name in commands {
        assert!(manual.contains(&format!("`{name}")), "no `{name}`");
        for flag in flag.find_iter(&sandbox.run(&[&name, "--help"]).ok().stdout) {
            assert!(
                flag.as_str() == "--help" || manual.contains(flag.as_str()),
                "no {name} {}",
                flag.as_str()
            );
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (page, text) in pages() {
        for event in Parser::new(&text) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else {
                continue;
            };
            if link.contains("://") {
                continue;
            }
            let (file, wanted) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_anchor = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && (wanted.is_empty() || has_anchor()),
                "{link} in {}",
                page.display()
            );
        }
    }
}

#[test]
fn no_edit_starts_the_example_workflow() {
    let workflow = include_str!("../../docs/examples/github-workflow.yml");
    for trigger in ["issues", "issue_comment"] {
        let types = Regex::new(&format!(r"\n  {trigger}:\n    types: (.*)")).unwrap();
        assert!(!types.captures(workflow).unwrap()[1].contains("edited"));
    }
}
