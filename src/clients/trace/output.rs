//! Reads what a command printed, for signs of how it ended.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// How many lines stand for a failure.
const SHOWN_LINES: usize = 4;

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    /// Neither its exit code nor its output tells.
    Unknown,
}

/// What one line says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sign {
    /// A tool's own report that something failed.
    Failure,
    /// An error, which a test that passes may log too.
    Error,
    Success,
}

/// How test runners, compilers and linters begin a line.
#[rustfmt::skip]
const OPENINGS: [(Sign, &[&str]); 3] = [
    (Sign::Failure, &[
        "--- FAIL", "FAIL", "not ok ", "npm ERR!", "npm error", "error[", "panic:", "BUILD FAIL",
        "Diff in ", "[warn] Code style issues", "would reformat", "Would reformat", "✗", "✖", "×",
    ]),
    (Sign::Error, &["ERROR ", "ERROR:", "Error:", "error:", "[ERROR]", "Traceback ("]),
    (Sign::Success, &[
        "ok ", "ok\t", "OK", "PASS", "test result: ok", "BUILD SUCCESS", "[INFO] BUILD SUCCESS",
        "Build succeeded", "All checks passed", "All matched files", "Success:", "Finished `",
        "Compiled successfully", "built in ", "✓ built in ", "# fail 0",
    ]),
];
/// The same, anywhere in a line.
#[rustfmt::skip]
const PHRASES: [(Sign, &[&str]); 2] = [
    (Sign::Failure, &[" ERROR task failed", "... FAILED", ": *** ", " - error TS"]),
    (Sign::Error, &[": error:", ": error ", ": error[", ": fatal error", "AssertionError"]),
];
/// How a shell or a task runner says, in its first line, that there is no such command.
const NOT_STARTED: [&str; 3] = ["command not found", "Missing script", "no such command"];

/// Returns what `output` says of a command whose exit code is lost. An error counts unless a
/// report of success follows it.
pub fn verdict(output: &str) -> Verdict {
    let mut verdict = Verdict::Unknown;
    for sign in output.lines().filter_map(sign) {
        verdict = match sign {
            Sign::Failure => return Verdict::Failed,
            Sign::Error => Verdict::Failed,
            Sign::Success => Verdict::Passed,
        };
    }
    verdict
}

/// Whether `output` says that the command does not exist.
pub fn shows_no_start(output: &str) -> bool {
    let first = output.trim_start().lines().next().unwrap_or_default();
    NOT_STARTED.iter().any(|phrase| first.contains(phrase))
}

/// Returns the lines that best say why a command failed.
pub fn reason(output: &str) -> String {
    let lines = || {
        output
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
    };
    let is_bad = |line: &&str| matches!(sign(line), Some(Sign::Failure | Sign::Error));
    let mut shown: Vec<_> = lines()
        .filter(|line| line.len() > 4)
        .filter(is_bad)
        .collect();
    shown.dedup();
    shown.truncate(SHOWN_LINES);
    // A traceback ends with its cause, and so does output with no line that we know.
    if shown
        .first()
        .is_none_or(|line| line.starts_with("Traceback"))
    {
        shown = lines().rev().take(SHOWN_LINES).collect();
        shown.reverse();
    }
    shown.join(" | ")
}

fn sign(line: &str) -> Option<Sign> {
    let start = line.trim_start();
    let opening = OPENINGS
        .iter()
        .find(|(_, openings)| openings.iter().any(|opening| start.starts_with(opening)));
    let phrase = || {
        let mut rows = PHRASES.iter();
        rows.find(|(_, phrases)| phrases.iter().any(|phrase| line.contains(phrase)))
    };
    let worded = opening.or_else(phrase).map(|(sign, _)| *sign);
    worded
        .or_else(|| is_diagnostic(line).then_some(Sign::Error))
        .or_else(|| tally(start))
}

/// Reads counts such as `3 failed`, `12 passed` and `0 issues`. The worst one decides.
fn tally(line: &str) -> Option<Sign> {
    if line.starts_with("# fail ") {
        return Some(Sign::Failure);
    }
    let (mut worst, mut rest) = (None, line);
    while let Some(at) = rest.bytes().position(|byte| byte.is_ascii_digit()) {
        let starts_a_word = at == 0 || rest[..at].ends_with([' ', '(']);
        let after = rest[at..].trim_start_matches(|c: char| c.is_ascii_digit());
        let is_zero = &rest[at..rest.len() - after.len()] == "0";
        rest = after;
        let Some(counted) = after.strip_prefix(' ').filter(|_| starts_a_word) else {
            continue;
        };
        match counted.split(|c: char| !c.is_alphabetic()).next() {
            Some("failed" | "failing" | "failure" | "failures") if !is_zero => {
                return Some(Sign::Failure);
            }
            Some("error" | "errors" | "issues") if !is_zero => worst = Some(Sign::Error),
            Some("failures" | "errors" | "issues") => worst = worst.or(Some(Sign::Success)),
            Some("passed" | "passing") if !is_zero => worst = worst.or(Some(Sign::Success)),
            _ => {}
        }
    }
    worst
}

/// Whether `line` has the form `file:line:column: message`, and is not a mere warning.
fn is_diagnostic(line: &str) -> bool {
    let mut parts = line.splitn(4, ':');
    let is_number = |part: Option<&str>| part.is_some_and(|part| part.parse::<u32>().is_ok());
    parts
        .next()
        .is_some_and(|file| file.contains('.') && !file.contains(' '))
        && is_number(parts.next())
        && is_number(parts.next())
        && parts.next().is_some_and(|message| {
            !message.starts_with(" warning") && !message.starts_with(" note")
        })
}

/// Removes a terminal's colour codes, which would hide both a verdict and a secret.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    const ESCAPE: char = '\u{1b}';
    let Some((start, rest)) = text.split_once(ESCAPE) else {
        return Cow::Borrowed(text);
    };
    let mut plain = start.to_owned();
    for part in rest.split(ESCAPE) {
        // A code is `[` or `(`, then parameters, then one letter.
        let code = part.strip_prefix(['[', '(']);
        let letter = code.map(|code| code.trim_start_matches(|c| matches!(c, ' '..='?')));
        plain += letter.and_then(|letter| letter.get(1..)).unwrap_or(part);
    }
    Cow::Owned(plain)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Verdict::{Failed, Passed, Unknown};
    use super::*;

    #[rstest]
    #[case("--- FAIL: TestRefund (0.00s)\nok  \tpay", Failed)]
    #[case("test result: FAILED. 3 passed; 1 failed; 0 ignored", Failed)]
    #[case("==== 2 failed, 8 passed in 0.4s ====", Failed)]
    #[case("3 passed, 1 error in 0.12s", Failed)]
    #[case("  12 passing\n  1 failing", Failed)]
    #[case("ok 2 - b\n# pass 2\n# fail 1", Failed)]
    #[case("Found 3 errors.\n[*] 3 fixable", Failed)]
    #[case("Diff in src/a.rs:1:\n-a\n+b", Failed)]
    #[case("[warn] a.js\n[warn] Code style issues found", Failed)]
    #[case("\u{1b}[1;31mFAILED\u{1b}(B\u{1b}[m t.py::x", Failed)]
    #[case("src/a.ts(3,1): error TS2304: Cannot find name", Failed)]
    #[case("pay/a.go:12:3: undefined: total", Failed)]
    #[case("make: *** [Makefile:2: test] Error 1", Failed)]
    #[case("test result: ok. 4 passed; 0 failed", Passed)]
    #[case("10 examples, 0 failures", Passed)]
    #[case("ERROR    app:x.py:3 refused\n12 passed in 1s", Passed)]
    #[case("src/a.ts: error-pages emitted\nbuilt in 2s", Passed)]
    #[case("a.c:1:2: warning: unused variable", Unknown)]
    #[case("    a_test.go:31: expected error seen", Unknown)]
    #[case("/usr/bin/python: No module named pytest", Unknown)]
    fn a_verdict_needs_a_sign(#[case] output: &str, #[case] expected: Verdict) {
        assert_eq!(verdict(&without_colours(output)), expected);
    }
}
