//! Runs commands and keeps all that they print, in a form that is the same at every run.

use std::collections::BTreeSet;
use std::fmt::Write;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{Run, Sandbox};

/// What varies from run to run, and the word that takes its place.
const VARYING: [(&str, &str); 11] = [
    // The marker has this field only if a second has passed between two saves.
    (r" written=[0-9a-f:,]+", ""),
    (r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)", "TIME"),
    (r"\t\d{4}-\d\d-\d\d\t", "\tDATE\t"),
    (r"\b[0-9a-f]{40}\b", "HASH"),
    (r"127\.0\.0\.1:\d+", "SERVER"),
    (r"\bn=[0-9a-f]+", "n=NONCE"),
    (r"\bsum=[0-9a-f]+", "sum=SUM"),
    (r"(\b|\\n)[0-9a-f]{7}\b", "${1}COMMIT"),
    (r#""resume_tokens": \d+"#, r#""resume_tokens": COUNT"#),
    (r"\d+ tokens\b", "COUNT tokens"),
    (r"\d{8}T[\d.]+Z-\w+", "STAMP"),
];

#[derive(Default)]
pub struct Recording {
    text: String,
    /// A line for each JSON key that a command printed: the command, the key's path and its type.
    pub json_keys: BTreeSet<String>,
}

impl Recording {
    /// Runs `line`, which is split as a shell would split it.
    pub fn run(&mut self, sandbox: &Sandbox, line: &str) -> Run {
        self.run_with_stdin(sandbox, line, "")
    }

    /// Runs a command that changes nothing, for its text and then for its JSON.
    pub fn run_both(&mut self, sandbox: &Sandbox, line: &str) {
        self.run(sandbox, line);
        self.run(sandbox, &format!("{line} --json"));
    }

    pub fn run_with_stdin(&mut self, sandbox: &Sandbox, line: &str, stdin: &str) -> Run {
        let words = shlex::split(line).unwrap();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let run = sandbox.run_with_stdin(&words, stdin);
        if let Ok(json) = serde_json::from_str(&run.stdout) {
            self.add_keys(&format!("{} ", words[0]), &json);
        }
        let mut text = format!("$ ckpt-issue {line}\n{}", run.stdout);
        for line in run.stderr.lines() {
            writeln!(text, "(stderr) {line}").unwrap();
        }
        writeln!(text, "(exit {})\n", run.code.unwrap()).unwrap();
        self.text += &text
            .replace(&sandbox.binary().display().to_string(), "BINARY")
            .replace(&sandbox.top().display().to_string(), "SANDBOX");
        run
    }

    fn add_keys(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                for item in items {
                    self.add_keys(&format!("{path}[]"), item);
                }
                "array"
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.add_keys(&format!("{path}.{key}"), field);
                }
                "object"
            }
        };
        self.json_keys.insert(format!("json {path}: {kind}"));
    }

    /// Returns all that was printed. Random ids are numbered in the order of their first use.
    pub fn text(&self) -> String {
        let mut ids = Vec::new();
        let id = Regex::new(r"(ckpt_)[0-9a-f]{8}|\b(ck-)[0-9a-z]{8}\b").unwrap();
        let numbered = id.replace_all(&self.text, |found: &Captures| {
            let prefix = found.get(1).or(found.get(2)).unwrap().as_str();
            if !ids.contains(&found[0].to_owned()) {
                ids.push(found[0].to_owned());
            }
            let number = ids.iter().position(|id| *id == found[0]).unwrap();
            format!("{prefix}{}", number + 1)
        });
        VARYING
            .iter()
            .fold(numbered.into_owned(), |text, (pattern, word)| {
                let pattern = Regex::new(pattern).unwrap();
                pattern.replace_all(&text, *word).into_owned()
            })
    }
}
