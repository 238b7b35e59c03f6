//! The table of keys: each one's name, variable and effect, and what a committed file may do with it.

use super::Config;
use super::value::{Checked, SettingValue, api_url, project, tracker};

/// What a committed file may do with a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhenCommitted {
    Sets,
    /// Offers it to `init`.
    Suggests,
    /// Sets it to `false` only.
    Disables,
    /// Sets it to paths inside the work tree.
    Confined,
    Never,
}

pub struct Key {
    pub name: &'static str,
    pub variable: Option<&'static str>,
    pub committed: WhenCommitted,
    pub set: fn(&mut Config, &SettingValue) -> Checked<()>,
}

/// The prefix of the keys that name a lint rule.
pub const RULES: &str = "lint.rules.";

macro_rules! key {
    ($name:expr, $variable:expr, $committed:ident, |$config:ident, $input:ident| $set:expr) => {
        Key {
            name: $name,
            variable: $variable,
            committed: WhenCommitted::$committed,
            set: |$config, $input| {
                $set;
                Ok(())
            },
        }
    };
}

#[rustfmt::skip]
pub const KEYS: &[Key] = &[
    key!("tracker", Some("CKPT_ISSUE_TRACKER"), Suggests, |c, v| c.tracker = tracker(v.text()?)?),
    key!("project", Some("CKPT_ISSUE_PROJECT"), Suggests, |c, v| c.project = Some(project(v.text()?)?)),
    key!("api_url", Some("CKPT_ISSUE_API_URL"), Suggests, |c, v| c.api_url = Some(api_url(v.text()?)?)),
    key!("allow_public", Some("CKPT_ISSUE_ALLOW_PUBLIC"), Disables, |c, v| c.allow_public = v.switch()?),
    key!("allow_http", Some("CKPT_ISSUE_ALLOW_HTTP"), Disables, |c, v| c.allow_http = v.switch()?),
    key!("keyring", Some("CKPT_ISSUE_KEYRING"), Never, |c, v| c.keyring = v.switch()?),
    key!("timeout_seconds", Some("CKPT_ISSUE_TIMEOUT_SECONDS"), Sets, |c, v| c.timeout = v.timeout()?),
    key!("trusted_authors", Some("CKPT_ISSUE_TRUSTED_AUTHORS"), Never, |c, v| c.trusted_authors = v.accounts()?),
    key!("fold", None, Sets, |c, v| c.fold = v.switch()?),
    key!("export", None, Confined, |c, v| c.export = v.exports()?),
    key!("local.dir", None, Confined, |c, v| c.local_dir = Some(v.path(v.text()?)?)),
    key!("templates.dir", None, Confined, |c, v| c.templates_dir = Some(v.path(v.text()?)?)),
    // Patterns add up, so that no layer can unmask what another masks.
    key!("redact.patterns", None, Sets, |c, v| c.redact_patterns.extend(v.patterns()?)),
    key!("share.transcript", None, Disables, |c, v| c.share_transcript = v.switch()?),
    key!("share.code", None, Disables, |c, v| c.share_code = v.switch()?),
    key!("hooks.create_issue", None, Disables, |c, v| c.hooks.create_issue = v.switch()?),
    key!("hooks.remind_tokens", None, Sets, |c, v| c.hooks.remind_tokens = v.number()?),
    key!("hooks.min_interval_seconds", None, Sets, |c, v| c.hooks.min_interval = v.interval()?),
    key!("hooks.poll_seconds", None, Sets, |c, v| c.hooks.poll = v.interval()?),
    key!("lint.label", None, Sets, |c, v| c.lint_label = Some(v.text()?.to_owned()).filter(|l| !l.is_empty())),
    key!(RULES, None, Sets, |c, v| c.lint_rules.insert(v.name[RULES.len()..].to_owned(), v.text()?.to_owned())),
];

pub fn find(name: &str) -> Option<&'static Key> {
    let name = if name.starts_with(RULES) { RULES } else { name };
    KEYS.iter().find(|key| key.name == name)
}

/// Returns the known key that `name` is most like, also when it is in the wrong table.
pub fn nearest(name: &str) -> &'static str {
    let last = |name: &'_ str| {
        name.trim_end_matches('.')
            .rsplit('.')
            .next()
            .map(str::to_owned)
    };
    let likeness = |key: &&Key| {
        let same_last = last(key.name) == last(name);
        strsim::normalized_damerau_levenshtein(key.name, name) + f64::from(same_last)
    };
    match KEYS
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
    {
        Some(key) if key.name != RULES => key.name,
        _ => "lint.rules.NAME",
    }
}
