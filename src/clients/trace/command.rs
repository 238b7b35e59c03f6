//! What a shell command and its output mean for the trace.

/// Programs whose exit code 1 is an answer, not a failure.
const QUESTIONS: &[&str] = &["[", "cmp", "diff", "grep", "pgrep", "rg", "test", "which"];

/// Whether `command` ending with `code` is worth remembering as a failure.
pub fn is_failure(command: &str, code: Option<i64>) -> bool {
    let program = command.split_whitespace().next().unwrap_or_default();
    !(code == Some(1) && QUESTIONS.contains(&program))
}

/// Whether `command` saves or recalls a checkpoint.
pub fn is_ours(command: &str) -> bool {
    command.contains("ckpt-issue save") || command.contains("ckpt-issue recall")
}

/// Whether `command` runs `gh`, `glab` or `tea` to open an issue.
pub fn creates_issue(command: &str) -> bool {
    const FORMS: &[&str] = &[
        "gh issue create",
        "gh issue new",
        "glab issue create",
        "glab issue new",
        "tea issue create",
        "tea issues create",
    ];
    command.contains(" issue") && FORMS.iter().any(|form| command.contains(form))
}

/// Whether an MCP tool with this name and `method` argument opens an issue.
pub fn tool_creates_issue(name: &str, method: Option<&str>) -> bool {
    name.ends_with("create_issue") || (name.ends_with("issue_write") && method == Some("create"))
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

/// Reads the exit code that follows `label` in a tool's output, and returns it with the text
/// before and after.
pub fn exit_code<'a>(output: &'a str, label: &str) -> Option<(&'a str, i64, &'a str)> {
    let (before, rest) = output.split_once(label)?;
    let (code, after) = rest.split_once('\n').unwrap_or((rest, ""));
    Some((before, code.trim().parse().ok()?, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_finds_nothing_is_no_failure() {
        assert!(!is_failure("grep -r needle src", Some(1)));
        assert!(is_failure("grep -r needle missing", Some(2)));
        assert!(is_failure("cargo test", Some(1)));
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
