//! Tokens in the system keyring, one entry for each server.
//!
//! A locked or dead keyring can block for ever, and its calls take no time
//! limit, so each runs on a thread that can be left behind.

use std::sync::mpsc;
use std::thread;

use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

use crate::error::{Error, Kind, Result};
use crate::system::clock::Deadline;
use crate::tracker::site::Site;

const SERVICE: &str = "ckpt-issue";

/// Returns the token of `site`. A machine with no keyring has none.
pub fn get(site: &Site, deadline: Deadline) -> Result<Option<String>> {
    match call(site, deadline, Entry::get_password)? {
        Ok(token) => Ok(Some(token)),
        Err(keyring::Error::NoEntry | keyring::Error::NoDefaultStore) => Ok(None),
        Err(cause) => Err(failed(&cause)),
    }
}

pub fn set(site: &Site, token: SecretString, deadline: Deadline) -> Result<()> {
    let store = move |entry: &Entry| entry.set_password(token.expose_secret());
    call(site, deadline, store)?.map_err(|cause| failed(&cause))
}

/// Removes the token of `site`, and returns whether there was one.
pub fn delete(site: &Site, deadline: Deadline) -> Result<bool> {
    match call(site, deadline, Entry::delete_credential)? {
        Ok(()) => Ok(true),
        Err(keyring::Error::NoEntry | keyring::Error::NoDefaultStore) => Ok(false),
        Err(cause) => Err(failed(&cause)),
    }
}

fn call<T: Send + 'static>(
    site: &Site,
    deadline: Deadline,
    action: impl FnOnce(&Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<keyring::Result<T>> {
    let (sender, receiver) = mpsc::channel();
    let name = site.to_string();
    thread::Builder::new()
        .spawn(move || sender.send(Entry::new(SERVICE, &name).and_then(|entry| action(&entry))))
        .map_err(|cause| unusable(format!("cannot open the system keyring: {cause}")))?;
    receiver
        .recv_timeout(deadline.left())
        .map_err(|_| unusable("the system keyring did not answer in time".to_owned()))
}

fn failed(cause: &keyring::Error) -> Error {
    unusable(match cause {
        keyring::Error::NoDefaultStore => "this machine has no system keyring".to_owned(),
        _ => format!("cannot use the system keyring: {cause}"),
    })
}

fn unusable(message: String) -> Error {
    let hint = "start or unlock the keyring, or put the token in CKPT_ISSUE_TOKEN";
    Error::new(Kind::Failure, message, hint)
}
