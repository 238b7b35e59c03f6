//! Writes the destination into a config file, keeping all else that is there.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Value};
use url::Url;

use super::{FILE, file, layers, value};
use crate::error::{Error, Kind, Result};
use crate::model::{Place, Remote};

/// A destination that the user chose.
#[derive(Debug, Clone)]
pub struct DestinationChoice {
    pub place: Place,
    /// `None` keeps the consent that was given for this same project, if any was.
    pub allow_public: Option<bool>,
}

/// Returns the new text of the store's config, or `None` if it says that already.
pub fn rewrite(store_dir: &Path, choice: &DestinationChoice) -> Result<Option<String>> {
    let path = store_dir.join(FILE);
    // Rewriting it would pass its other settings off as the user's.
    if !file::is_own_store(store_dir) {
        return Err(Error::new(
            Kind::Config,
            format!(
                "{} may have come with the project, so it cannot hold your consent",
                path.display()
            ),
            "remove it, or make git's folder writable, then run the command again",
        ));
    }
    let old = file::read(&path, true)?;
    let mut document = match &old {
        Some(file) => layers::parse(file)?.into_mut(),
        None => DocumentMut::new(),
    };
    match &choice.place {
        Place::Local => {
            set(&mut document, "tracker", "local");
            // Remove the old service's settings, or the next service to be chosen would inherit
            // them.
            for key in ["project", "api_url", "allow_public"] {
                document.remove(key);
            }
        }
        Place::Remote(remote) => {
            let is_same = is_about(&document, remote);
            set_remote(&mut document, remote);
            match choice.allow_public {
                Some(allowed) => set(&mut document, "allow_public", allowed),
                None if is_same => {}
                None => {
                    document.remove("allow_public");
                }
            }
        }
    }
    let new = document.to_string();
    Ok(old.is_none_or(|old| old.text != new).then_some(new))
}

/// Returns the text of the committed file at `path`, with `place` as its suggestion.
pub fn with_suggestion(path: &Path, place: &Place) -> Result<String> {
    let mut document = match &file::read(path, false)? {
        Some(file) => layers::parse(file)?.into_mut(),
        None => DocumentMut::new(),
    };
    if let Place::Remote(remote) = place {
        set_remote(&mut document, remote);
    }
    Ok(document.to_string())
}

fn set_remote(document: &mut DocumentMut, remote: &Remote) {
    set(
        document,
        "tracker",
        value::tracker_name(Some(remote.service)),
    );
    set(document, "project", remote.project.as_str());
    set(
        document,
        "api_url",
        remote.api.as_str().trim_end_matches('/'),
    );
}

/// Whether the file is about `remote` already, as far as it says.
fn is_about(document: &DocumentMut, remote: &Remote) -> bool {
    let text = |key| document.get(key).and_then(Item::as_str);
    let is_same_api = |url: Url| url.origin() == remote.api.origin();
    text("project").is_none_or(|project| project.eq_ignore_ascii_case(&remote.project))
        && text("api_url").is_none_or(|url| Url::parse(url).is_ok_and(is_same_api))
}

/// Sets a top-level key, keeping the comments around it.
fn set(document: &mut DocumentMut, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(old) = document.get(key).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    document[key] = Item::Value(value);
}
