//! Keeps the manual true: the output that it shows, its reference, its links and its messages.
//!
//! After a change in what the binary prints, this rewrites the pages. Read the diff.
//!
//! ```sh
//! CKPT_UPDATE_MANUAL=1 cargo test --test cli manual
//! ```

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::Sandbox;

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

/// Returns the files below a folder of the checkout that have this extension.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let mut files = Sandbox::without_git().files(in_checkout(folder));
    files.retain(|file| file.extension().is_some_and(|its| its == extension));
    files
}

/// Fails unless `page` is `wanted`, or else rewrites it if asked to. Both are compared as `mask` returns them.
#[track_caller]
fn assert_page(page: &str, wanted: &str, mask: fn(&str) -> String) {
    let path = in_checkout(page);
    let (has, wants) = (mask(&read(&path)), mask(wanted));
    if has == wants {
        return;
    }
    if std::env::var_os("CKPT_UPDATE_MANUAL").is_some_and(|value| value == "1") {
        return fs::write(path, wanted).unwrap();
    }
    let pairs = has.lines().zip(wants.lines());
    let same = pairs.take_while(|(has, wants)| has == wants).count();
    let excerpt =
        |text: &str| -> String { text.split_inclusive('\n').skip(same).take(5).collect() };
    panic!(
        "{page}, line {}, has\n\n{}\nbut the binary gives\n\n{}\n\
         To rewrite the page: CKPT_UPDATE_MANUAL=1 cargo test --test cli manual",
        same + 1,
        excerpt(&has),
        excerpt(&wants)
    );
}

/// The pages' commands are for a POSIX shell.
#[cfg(unix)]
mod output {
    use std::ops::Range;

    use pulldown_cmark::CodeBlockKind;

    use super::*;
    use crate::support::Run;

    /// What differs between two runs, and the word that stands for it.
    const VARYING: [(&str, &str); 5] = [
        (r"\bckpt_[0-9a-f]{8}\b", "CHECKPOINT"),
        (r"\bck-[0-9a-z]{8}\b", "ISSUE"),
        (r"\b[0-9a-f]{7}\b", "HASH"),
        (r"just now|\d+ minutes? ago", "AGE"),
        // It is the size of a text that has those ids in it.
        (r"resume cost +\d+ tokens", "COST"),
    ];
    const END_OF_STEP: &str = "[end of step]\n";

    fn mask(text: &str) -> String {
        VARYING
            .iter()
            .fold(text.to_owned(), |text, (pattern, word)| {
                let pattern = Regex::new(pattern).unwrap();
                pattern.replace_all(&text, *word).into_owned()
            })
    }

    /// Shell commands on a page, and the place where it shows their output.
    struct Step {
        commands: String,
        output: Range<usize>,
    }

    /// Finds the commands of a page, which are in three forms:
    ///
    /// - in a `console` block, a line that starts with `$ `, and below it the output;
    /// - a whole `sh run` block, which prints nothing;
    /// - a comment `<!-- output of SCRIPT -->`, and in the next block the output.
    fn steps(page: &str) -> Vec<Step> {
        let names_script = Regex::new(r"^<!-- output of (\S+) -->").unwrap();
        // A command goes on after a line that ends in a backslash.
        let prompted = Regex::new(r"(?m)^\$ ((?:.*\\\n)*.*\n)((?:(?:[^$\n].*)?\n)*)").unwrap();
        let mut steps = Vec::new();
        let mut script = None;
        for (event, range) in Parser::new(page).into_offset_iter() {
            let text = &page[range.clone()];
            let info = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => info,
                Event::Start(Tag::HtmlBlock) => {
                    script = names_script
                        .captures(text)
                        .map(|found| read(&in_checkout(&found[1])));
                    continue;
                }
                _ => continue,
            };
            let start = range.start + text.find('\n').unwrap() + 1;
            let end = range.start + text.rfind('\n').unwrap() + 1;
            let block = &page[start..end];
            if let Some(commands) = script.take() {
                let output = start..end;
                steps.push(Step { commands, output });
            } else if &*info == "sh run" {
                let (commands, output) = (block.to_owned(), end..end);
                steps.push(Step { commands, output });
            } else if &*info == "console" {
                assert!(block.starts_with("$ "), "no command in\n{block}");
                steps.extend(prompted.captures_iter(block).map(|found| {
                    let output = found.get(2).unwrap();
                    Step {
                        commands: found[1].to_owned(),
                        output: start + output.start()..start + output.end(),
                    }
                }));
            }
        }
        steps
    }

    /// Runs `script`, with the binary on PATH and stderr in stdout. Every command must succeed.
    #[track_caller]
    fn shell(sandbox: &Sandbox, script: &str) -> String {
        let binary = sandbox.binary();
        let folder = binary.parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        let mut sh = sandbox.with("PATH", &path).program("sh");
        sh.args(["-ec", &format!("exec 2>&1\n{script}")]);
        Run::from(sh.output().unwrap()).ok().stdout
    }

    /// Runs a page's commands in one shell, and returns the page with what they printed.
    fn replayed(page: &str, sandbox: &Sandbox) -> String {
        let mut page = read(&in_checkout(page));
        let steps = steps(&page);
        assert!(steps.len() > 1, "the page's commands were not found");
        let script = steps.iter().fold(String::new(), |script, step| {
            format!("{script}{}printf '{END_OF_STEP}'\n", step.commands)
        });
        let printed = shell(sandbox, &script);
        assert!(!printed.contains("warning:"), "{printed}");
        let printed = printed.replace(sandbox.dir().to_str().unwrap(), "/tmp/demo");
        let outputs: Vec<_> = printed.split_terminator(END_OF_STEP).collect();
        assert_eq!(outputs.len(), steps.len(), "{printed}");
        // From the end, so that the earlier ranges stay right.
        for (step, output) in steps.into_iter().zip(outputs).rev() {
            page.replace_range(step.output, output);
        }
        page
    }

    #[test]
    fn the_tutorial_shows_what_its_commands_print() {
        let page = "docs/tutorial.md";
        assert_page(page, &replayed(page, &Sandbox::without_git()), mask);
    }

    #[test]
    fn the_readme_shows_what_its_commands_print() {
        let shop = Sandbox::new().fresh_clone("shop");
        assert_page("README.md", &replayed("README.md", &shop), mask);
    }

    #[test]
    fn the_first_command_of_the_readme_warns_of_nothing_and_leaves_the_clone_clean() {
        let readme = read(&in_checkout("README.md")).replace("\\\n", "");
        let line = readme.lines().find(|line| line.contains("cargo run -- "));
        let command = line.unwrap().replace("cargo run --", "ckpt-issue");
        // Like this repository, it has a workflow that names the program.
        let project = Sandbox::new();
        project.commit(".github/workflows/ci.yml", "run: ckpt-issue lint");
        let clone = project.fresh_clone("ckpt-issue");

        let printed = shell(&clone, &command);

        // Warnings are printed before the result.
        assert!(printed.starts_with("Checkpoint saved"), "{printed}");
        assert_eq!(clone.git(&["status", "--porcelain", "--ignored"]), "");
    }
}

/// Adds the help of the command that `words` name, and of each command below it.
fn add_help(reference: &mut String, sandbox: &Sandbox, words: &[&str]) {
    let help = sandbox.run(&[words, &["--help"]].concat()).ok().stdout;
    let mut help = help.replace("ckpt-issue.exe", "ckpt-issue");
    let listed = Regex::new(r"(?m)^  ([a-z]+)  ").unwrap();
    let mut below: Vec<_> = listed
        .captures_iter(&help)
        .map(|found| found[1].to_owned())
        .filter(|name| name != "help")
        .collect();
    let heading = if words.is_empty() {
        // The overview hides this one.
        below.push("generate".to_owned());
        "ckpt-issue".to_owned()
    } else {
        let global_options = Regex::new(r"Global options:\n(.+\n)+\n").unwrap();
        help = global_options.replace(&help, "").into_owned();
        words.join(" ")
    };
    write!(reference, "\n## {heading}\n\n```text\n{help}```\n").unwrap();
    for name in below {
        add_help(reference, sandbox, &[words, &[&name]].concat());
    }
}

#[test]
fn the_reference_is_the_help_of_every_command() {
    let mut reference = "\
# Command reference

<!-- Made from `--help`, so do not edit it. Change src/cli/, then run
     CKPT_UPDATE_MANUAL=1 cargo test --test cli manual -->

This is what `--help` prints for each command. The global options are listed once, and work with all of them.
[Commands](commands.md) covers output, JSON and exit codes, and the [glossary](glossary.md) explains the words.
"
    .to_owned();
    add_help(&mut reference, &Sandbox::without_git(), &[]);
    assert_page("docs/reference.md", &reference, str::to_owned);
}

/// Returns the anchors that GitHub gives to a page's headings.
fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut text = String::new();
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(words) | Event::Code(words) => text += &words,
            Event::End(TagEnd::Heading(_)) => {
                let mut name = text.to_lowercase().replace(' ', "-");
                name.retain(|c| c.is_alphanumeric() || "-_".contains(c));
                let numbered = (1..).map(|number| format!("{name}-{number}"));
                let mut choices = [name.clone()].into_iter().chain(numbered);
                anchors.push(choices.find(|choice| !anchors.contains(choice)).unwrap());
            }
            _ => {}
        }
    }
    anchors
}

/// Returns the links and pictures of `page` whose file or heading does not exist.
fn broken_links(page: &Path) -> Vec<String> {
    let text = read(page);
    let links = Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    let resolves = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = match file {
            "" => page.to_owned(),
            _ => page.parent().unwrap().join(file),
        };
        let has_anchor = || anchors(&read(&target)).iter().any(|name| name == anchor);
        target.exists() && (anchor.is_empty() || has_anchor())
    };
    links
        .filter(|link| !link.contains("://") && !resolves(link))
        .map(|link| link.to_string())
        .collect()
}

#[test]
fn every_link_and_anchor_resolves() {
    let mut report = String::new();
    for page in [vec![in_checkout("README.md")], files("docs", "md")].concat() {
        for link in broken_links(&page) {
            writeln!(report, "{}: {link}", page.display()).unwrap();
        }
    }
    assert!(report.is_empty(), "broken links:\n{report}");
}

#[test]
fn a_missing_file_picture_or_heading_is_a_broken_link() {
    let folder = Sandbox::without_git();
    folder.write("b.md", "# `A`, b\n# A b\n```sh\n# Code\n```\n");
    folder.write(
        "in/a.md",
        "# Top\n[.](#top) [.](../b.md#a-b) [.](../b.md#a-b-1) [.](https://example.com/c.md)\n\
         [.](b.md) ![.](c.png) [.](#a-b) [.](../b.md#code)\n",
    );

    let broken = broken_links(&folder.path("in/a.md"));

    assert_eq!(broken, ["b.md", "c.png", "#a-b", "../b.md#code"]);
}

/// The page quotes a message as a heading in backticks, with `…` for each part that varies.
#[test]
fn every_message_in_troubleshooting_is_still_in_the_source() {
    let mut sources = files("src", "rs");
    sources.retain(|file| !file.ends_with("tests.rs"));
    let source: String = sources.iter().map(|file| read(file)).collect();
    let continued_string = Regex::new(r"\\\n *").unwrap();
    let source = continued_string.replace_all(&source, "");
    let page = read(&in_checkout("docs/troubleshooting.md"));
    let quoted = Regex::new(r"(?m)^### `(.*)`$").unwrap();
    let parts: Vec<_> = quoted
        .captures_iter(&page)
        .flat_map(|found| found.get(1).unwrap().as_str().split('…'))
        .map(str::trim)
        .collect();
    assert!(parts.len() > 10, "the page's messages were not found");

    let gone: Vec<_> = parts
        .iter()
        .filter(|part| !source.contains(**part))
        .collect();

    assert!(gone.is_empty(), "no message has {gone:?}");
}

#[test]
fn no_edit_starts_the_example_workflow() {
    let workflow = include_str!("../../docs/examples/github-workflow.yml");
    for trigger in ["issues", "issue_comment"] {
        let types = Regex::new(&format!(r"\n  {trigger}:\n    types: (.*)")).unwrap();
        assert!(!types.captures(workflow).unwrap()[1].contains("edited"));
    }
}
