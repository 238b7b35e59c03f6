//! Reads a setting's value as the type that its key needs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use toml_edit::Value;
use url::Url;

use crate::model::{Account, Service};

/// A value, or what was expected instead. The value itself is never quoted: it may be a secret.
pub type Checked<T> = Result<T, &'static str>;

/// A value as written, with what its paths are relative to.
pub struct SettingValue<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    pub root: &'a Path,
    pub home: Option<&'a Path>,
}

impl SettingValue<'_> {
    pub fn text(&self) -> Checked<&str> {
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

    pub fn number(&self) -> Checked<u64> {
        let written = || self.value.as_str()?.trim().parse().ok();
        let number = self.value.as_integer().or_else(written);
        number
            .and_then(|n| n.try_into().ok())
            .ok_or("a whole number, 0 or more")
    }

    pub fn timeout(&self) -> Checked<Duration> {
        let seconds = self.number().ok().filter(|n| (1..=3600).contains(n));
        seconds
            .map(Duration::from_secs)
            .ok_or("a whole number from 1 to 3600")
    }

    pub fn interval(&self) -> Checked<Duration> {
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

    pub fn patterns(&self) -> Checked<Vec<String>> {
        let check = |pattern: &str| is_pattern(pattern).then(|| pattern.to_owned());
        let patterns: Option<_> = self.list()?.into_iter().map(check).collect();
        patterns.ok_or("a list of regular expressions, with no look-around or back-reference")
    }

    /// A variable holds one string, so commas and blanks separate names too.
    pub fn accounts(&self) -> Checked<Vec<Account>> {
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

    pub fn exports(&self) -> Checked<Vec<PathBuf>> {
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
pub fn tracker(text: &str) -> Checked<Option<Service>> {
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
