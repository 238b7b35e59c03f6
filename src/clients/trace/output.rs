//! Reads what a command printed, for signs of failure and for the issues that it opened.

/// How many lines stand for a failure.
const SHOWN_LINES: usize = 4;
/// How test runners, compilers and linters begin a line that reports a failure.
const OPENINGS: [&str; 17] = [
    "--- FAIL",
    "FAIL",
    "ERROR ",
    "ERROR:",
    "Error:",
    "error:",
    "error[",
    "not ok ",
    "npm ERR!",
    "npm error",
    "panic:",
    "Traceback (",
    "BUILD FAIL",
    "[ERROR]",
    "✗",
    "✖",
    "×",
];
/// The same, anywhere in a line.
const PHRASES: [&str; 7] = [
    ": error",
    ": fatal error",
    " ERROR task failed",
    "... FAILED",
    ": *** ",
    " - error TS",
    "AssertionError",
];

/// Whether `output` says that the command failed, for when its exit code is lost.
pub fn shows_failure(output: &str) -> bool {
    output.lines().any(reports_failure)
}

/// Returns the lines that best say why a command failed.
pub fn reason(output: &str) -> String {
    let mut lines: Vec<_> = output
        .lines()
        .map(str::trim)
        .filter(|line| line.len() > 4 && reports_failure(line))
        .collect();
    lines.dedup();
    lines.truncate(SHOWN_LINES);
    // A traceback ends with its cause, and so does output with no line that we know.
    if lines
        .first()
        .is_none_or(|line| line.starts_with("Traceback"))
    {
        lines = output
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty())
            .take(SHOWN_LINES)
            .collect();
        lines.reverse();
    }
    lines.join(" | ")
}

fn reports_failure(line: &str) -> bool {
    let start = line.trim_start();
    OPENINGS.iter().any(|opening| start.starts_with(opening))
        || PHRASES.iter().any(|phrase| line.contains(phrase))
        || counts_failures(line)
        || is_diagnostic(line)
}

/// Whether `line` holds a count such as `3 failed`, and not `0 failed`.
fn counts_failures(line: &str) -> bool {
    line.match_indices(" fail").any(|(at, _)| {
        let before = line[..at].rsplit([' ', '(']).next().unwrap_or_default();
        let word = line[at + 1..].split(|c: char| !c.is_alphabetic()).next();
        matches!(word, Some("failed" | "failing" | "failure" | "failures"))
            && before.parse::<u32>().is_ok_and(|count| count > 0)
    })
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

/// Returns the web addresses of issues in `output`.
pub fn issue_urls(output: &str) -> impl Iterator<Item = &str> {
    output
        .split(|c: char| c.is_whitespace() || "\"'\\()<>,".contains(c))
        .filter(|word| {
            let is_web =
                word.starts_with("http") && !word.contains("/repos/") && !word.contains("/api/v");
            is_web
                && word.rsplit_once('/').is_some_and(|(path, number)| {
                    (path.ends_with("/issues") || path.ends_with("/work_items"))
                        && number.parse::<u64>().is_ok()
                })
        })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("--- FAIL: TestRefund (0.00s)", true)]
    #[case("test result: FAILED. 3 passed; 1 failed; 0 ignored", true)]
    #[case("==== 2 failed, 8 passed in 0.4s ====", true)]
    #[case("  12 passing\n  1 failing", true)]
    #[case("src/a.ts(3,1): error TS2304: Cannot find name", true)]
    #[case("pay/a.go:12:3: undefined: total", true)]
    #[case("make: *** [Makefile:2: test] Error 1", true)]
    #[case("test result: ok. 4 passed; 0 failed", false)]
    #[case("10 examples, 0 failures", false)]
    #[case("a.c:1:2: warning: unused variable", false)]
    #[case("--- PASS: TestFailureIsReported", false)]
    #[case("    a_test.go:31: expected error seen", false)]
    fn a_failure_shows_in_the_output(#[case] output: &str, #[case] expected: bool) {
        assert_eq!(shows_failure(output), expected);
    }

    #[test]
    fn issue_addresses_are_found_in_text_and_json() {
        let output = r#"Creating issue in a/b
https://example.com/a/b/-/issues/7
{"url":"https://api.example.com/repos/a/b/issues/8","html_url":"https://example.com/a/b/issues/8"}
https://example.com/a/b/pull/9"#;
        assert_eq!(
            issue_urls(output).collect::<Vec<_>>(),
            [
                "https://example.com/a/b/-/issues/7",
                "https://example.com/a/b/issues/8"
            ]
        );
    }
}
