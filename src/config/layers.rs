//! Merges the layers into one [`Config`], weakest first.
//!
//! No I/O happens here: files, variables and links come in as values.

use std::path::Path;

use toml_edit::{Document, TableLike, Value};

use super::committed::Resolve;
use super::file::File;
use super::keys::{KEYS, Key, WhenCommitted};
use super::value::{SettingValue, tracker_name};
use super::{Config, Suggestion, committed, keys};
use crate::error::{Error, Kind, Result};
use crate::model::Notice;
use crate::text;

pub struct Sources<'a> {
    /// Weakest first.
    pub files: &'a [File],
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub root: &'a Path,
    pub home: Option<&'a Path>,
    pub resolve: Resolve<'a>,
    /// The names of the agent clients' own folders, in lower case.
    pub agent_folders: &'a [&'a str],
}

/// One setting as written.
pub struct Setting {
    pub name: String,
    pub value: Value,
    /// A file and line, or a variable.
    origin: String,
}

#[derive(Default)]
struct Merger {
    config: Config,

    /// What untrusted files say of the destination, and the first file to say it.
    offered: Config,
    offered_by: Option<String>,
    notices: Vec<Notice>,
}

pub fn merge(sources: &Sources) -> Result<(Config, Vec<Notice>)> {
    let mut merge = Merger::default();
    for file in sources.files {
        merge.layer(entries(file)?, file.trusted, sources)?;
    }
    let variables = KEYS.iter().filter_map(|key| {
        Some(Setting {
            name: key.name.to_owned(),
            value: (sources.variable)(key.variable?)?.into(),
            origin: key.variable?.to_owned(),
        })
    });
    merge.layer(variables.collect(), true, sources)?;
    Ok(merge.finish())
}

impl Merger {
    fn layer(&mut self, mut entries: Vec<Setting>, trusted: bool, sources: &Sources) -> Result<()> {
        // A new tracker clears the weaker layers' host, so it must come before this layer's own.
        entries.sort_by_key(|entry| entry.name != "tracker");
        for entry in &entries {
            let Some(key) = keys::find(&entry.name) else {
                self.notices.push(unknown(entry));
                continue;
            };
            let input = SettingValue {
                name: &entry.name,
                value: &entry.value,
                root: sources.root,
                home: sources.home,
            };
            let target = if trusted {
                &mut self.config
            } else if key.committed == WhenCommitted::Suggests {
                self.offered_by.get_or_insert_with(|| entry.origin.clone());
                &mut self.offered
            } else if let Err(reason) = check_untrusted(key, &input, sources) {
                self.notices.push(Notice::IgnoredSetting {
                    problem: format!("{}: `{}` is ignored, as a file that comes with a project {reason}", entry.origin, entry.name),
                    fix: "to choose it, set it in your own config.toml, which `ckpt-issue doctor` names".to_owned(),
                });
                continue;
            } else {
                &mut self.config
            };
            (key.set)(target, &input).map_err(|expected| {
                let message = format!("{}: `{}` must be {expected}", entry.origin, entry.name);
                Error::new(Kind::Config, message, "correct that setting, or remove it")
            })?;
            if trusted && key.name == "tracker" {
                self.follow_tracker();
            }
        }
        Ok(())
    }

    /// Forgets what was set for another service, so that its host never gets this one's token.
    fn follow_tracker(&mut self) {
        self.config.is_tracker_chosen = true;
        let Some(service) = self.config.tracker else {
            return;
        };
        if self
            .config
            .service
            .replace(service)
            .is_some_and(|old| old != service)
        {
            self.config.api_url = None;
            self.config.project = None;
            self.config.allow_public = false;
        }
    }

    fn finish(mut self) -> (Config, Vec<Notice>) {
        let (config, offered) = (&mut self.config, self.offered);
        let other_host = offered.api_url.is_some() && offered.api_url != config.api_url;
        // Once the user has chosen a tracker, mention the committed suggestion only if it names
        // another host.
        let worth_saying = if config.is_tracker_chosen {
            other_host && config.tracker.is_some()
        } else {
            offered.tracker.is_some() || offered.project.is_some() || other_host
        };
        config.suggested = Suggestion {
            tracker: offered.tracker,
            project: offered.project,
            api_url: offered.api_url,
        };
        if worth_saying && let Some(origin) = self.offered_by {
            self.notices.push(Notice::IgnoredSetting {
                problem: format!(
                    "{origin}: the destination is ignored, as a file that comes with a project \
                     cannot choose a tracker or a host"
                ),
                fix: format!(
                    "to choose it, run `ckpt-issue init{}`",
                    flags(&config.suggested)
                ),
            });
        }
        (self.config, self.notices)
    }
}

/// Spells a suggestion as the flags of `init`, quoted for a shell.
fn flags(suggested: &Suggestion) -> String {
    let tracker = suggested
        .tracker
        .map(|service| tracker_name(Some(service)).to_owned());
    let api_url = suggested.api_url.as_ref().map(ToString::to_string);
    [
        ("tracker", &tracker),
        ("project", &suggested.project),
        ("api-url", &api_url),
    ]
    .into_iter()
    .filter_map(|(flag, value)| {
        let value = shlex::try_quote(value.as_deref()?).ok()?;
        Some(format!(" --{flag} {value}"))
    })
    .collect()
}

/// Says why an untrusted file may not set this. A value of the wrong type is left for `set` to
/// refuse.
fn check_untrusted(
    key: &Key,
    input: &SettingValue,
    sources: &Sources,
) -> std::result::Result<(), &'static str> {
    match key.committed {
        WhenCommitted::Sets => Ok(()),
        WhenCommitted::Disables if input.switch() != Ok(true) => Ok(()),
        WhenCommitted::Disables => Err("cannot turn it on"),
        WhenCommitted::Suggests | WhenCommitted::Never => Err("cannot set it"),
        WhenCommitted::Confined => {
            let written = input.list().unwrap_or_default();
            let mut paths = written.iter().filter_map(|path| input.path(path).ok());
            paths.try_for_each(|path| {
                let real = committed::confine(
                    &path,
                    sources.root,
                    sources.agent_folders,
                    sources.resolve,
                )?;
                match key.name {
                    "export" => committed::check_export(&real),
                    _ => Ok(()),
                }
            })
        }
    }
}

fn unknown(entry: &Setting) -> Notice {
    let fix = if entry.name.ends_with("token") {
        "tokens are never read from a file: use `ckpt-issue auth login`".to_owned()
    } else {
        format!("the nearest is `{}`", keys::nearest(&entry.name))
    };
    let name = text::one_line(&text::clip_unmasked(&entry.name, 80));
    let problem = format!("{}: unknown key `{name}`", entry.origin);
    Notice::IgnoredSetting { problem, fix }
}

pub fn parse(file: &File) -> Result<Document<&str>> {
    Document::parse(file.text.as_str()).map_err(|fault| {
        let origin = origin(file, fault.span().map_or(0, |span| span.start));
        let message = format!("{origin}: {}", text::one_line(fault.message()));
        Error::new(Kind::Config, message, "correct that line; the file is TOML")
    })
}

/// Flattens a file into dotted names, however its tables are spelled.
pub fn entries(file: &File) -> Result<Vec<Setting>> {
    fn collect(table: &dyn TableLike, prefix: &str, file: &File, entries: &mut Vec<Setting>) {
        for (key, item) in table.iter() {
            let name = format!("{prefix}{key}");
            match item.as_table_like() {
                Some(inner) if keys::find(&name).is_none() => {
                    collect(inner, &format!("{name}."), file, entries);
                }
                _ => {
                    let span = table.key(key).and_then(toml_edit::Key::span);
                    let origin = origin(file, span.map_or(0, |span| span.start));
                    let value = item.clone().into_value().ok();
                    entries.extend(value.map(|value| Setting {
                        name,
                        value,
                        origin,
                    }));
                }
            }
        }
    }
    let mut entries = Vec::new();
    collect(parse(file)?.as_table(), "", file, &mut entries);
    Ok(entries)
}

fn origin(file: &File, offset: usize) -> String {
    let before = &file.text.as_bytes()[..offset.min(file.text.len())];
    let line = memchr::memchr_iter(b'\n', before).count() + 1;
    format!("{}, line {line}", file.path.display())
}
