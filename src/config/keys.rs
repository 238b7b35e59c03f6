//! The table of keys: each one's name, variable, reach and meaning.

use std::path::{Path, PathBuf};
use std::time::Duration;

use toml_edit::Value;
use url::Url;

use super::Config;
use crate::model::{Account, Service};

/// A value, or what was expected instead. The value itself is never quoted: it may be a secret.
pub type Checked<T> = Result<T, &'static str>;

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

/// A value as written, with what its paths are relative to.
pub struct SettingValue<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    pub root: &'a Path,
    pub home: Option<&'a Path>,
}

impl SettingValue<'_> {
    fn text(&self) -> Checked<&str> {
        self.value.as_str().ok_or("a string in quotes")
    }

    /// Takes a string too, which is all that a variable can hold.
    pub fn switch(&self) -> Checked<bool> {
        let word = self.value.as_str().map(str::to_lowercase);
        match word.as_deref().map(str::trim) {
            Some("1" | "true" | "yes" | "on") => Ok(true),
            Some("0" | "false" | "no" | "off") => Ok(false),
            _ => self.value.as_bool().ok_or("true or false"),
        }
    }

    fn number(&self) -> Checked<u64> {
        let written = || self.value.as_str()?.trim().parse().ok();
        let number = self.value.as_integer().or_else(written);
        number
            .and_then(|n| n.try_into().ok())
            .ok_or("a whole number, 0 or more")
    }

    fn timeout(&self) -> Checked<Duration> {
        let seconds = self.number().ok().filter(|n| (1..=3600).contains(n));
        seconds
            .map(Duration::from_secs)
            .ok_or("a whole number from 1 to 3600")
    }

    fn interval(&self) -> Checked<Duration> {
        let seconds = self.number().ok().filter(|&n| n <= 604_800);
        seconds
            .map(Duration::from_secs)
            .ok_or("a whole number from 0 to 604800")
    }

    /// One string stands for a list of one.
    pub fn list(&self) -> Checked<Vec<&str>> {
        let items = match self.value.as_array() {
            Some(array) => array.iter().map(Value::as_str).collect(),
            None => self.value.as_str().map(|item| vec![item]),
        };
        items.ok_or("a list of strings")
    }

    fn patterns(&self) -> Checked<Vec<String>> {
        let check = |pattern: &str| is_pattern(pattern).then(|| pattern.to_owned());
        let patterns: Option<_> = self.list()?.into_iter().map(check).collect();
        patterns.ok_or("a list of regular expressions, with no look-around or back-reference")
    }

    /// A variable holds one string, so commas and blanks separate names too.
    fn accounts(&self) -> Checked<Vec<Account>> {
        let account = |login: &str| Account::new(login.trim_start_matches('@'));
        let logins = self.list()?.join(" ").replace(',', " ");
        Ok(logins.split_whitespace().map(account).collect())
    }

    pub fn path(&self, written: &str) -> Checked<PathBuf> {
        match written.strip_prefix("~/") {
            _ if written.trim().is_empty() => Err("a path"),
            Some(rest) => Ok(self
                .home
                .ok_or("a path without `~`, as there is no home folder")?
                .join(rest)),
            None => Ok(self.root.join(written)),
        }
    }

    fn exports(&self) -> Checked<Vec<PathBuf>> {
        let export = |written: &str| {
            if is_export(written) {
                self.path(written)
            } else {
                Err("a list of files that end in .yaml, .yml, .json or .md")
            }
        };
        self.list()?.into_iter().map(export).collect()
    }
}

/// Checks the syntax only, which costs far less than compiling it.
pub fn is_pattern(pattern: &str) -> bool {
    regex_syntax::parse(pattern).is_ok()
}

/// Whether `path` has the extension of a format that can be exported.
pub fn is_export(path: &str) -> bool {
    let path = path.to_lowercase();
    [".yaml", ".yml", ".json", ".md"]
        .iter()
        .any(|end| path.ends_with(end))
}

/// Reads a tracker's name; the local one is `None`.
fn tracker(text: &str) -> Checked<Option<Service>> {
    match text.trim().to_lowercase().as_str() {
        "local" => Ok(None),
        "github" => Ok(Some(Service::GitHub)),
        "gitlab" => Ok(Some(Service::GitLab)),
        "gitea" | "forgejo" => Ok(Some(Service::Gitea)),
        _ => Err("local, github, gitlab or gitea; other trackers are not supported"),
    }
}

pub fn project(text: &str) -> Checked<String> {
    let path = text.trim().trim_matches('/').trim_end_matches(".git");
    let is_name = |name: &str| {
        !matches!(name, "" | "." | "..")
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.+".contains(c))
    };
    if path.contains('/') && path.split('/').all(is_name) {
        Ok(path.to_owned())
    } else {
        Err("a path such as owner/name or group/sub/name")
    }
}

pub fn api_url(text: &str) -> Checked<Url> {
    let url = Url::parse(text.trim().trim_end_matches('/'))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("a URL such as https://git.example.com/api/v4")?;
    let has_login = !url.username().is_empty() || url.password().is_some();
    if has_login || url.query().is_some() || url.fragment().is_some() {
        return Err("a URL with no user, password or query");
    }
    Ok(url)
}

/// The inverse of [`tracker`].
pub fn tracker_name(tracker: Option<Service>) -> &'static str {
    match tracker {
        None => "local",
        Some(Service::GitHub) => "github",
        Some(Service::GitLab) => "gitlab",
        Some(Service::Gitea) => "gitea",
    }
}
