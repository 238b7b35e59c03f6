//! Finds the issues that a command opened, in what it printed.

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
    use super::*;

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
