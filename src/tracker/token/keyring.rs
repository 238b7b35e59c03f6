//! Tokens in the system keyring, one entry for each server.
//!
//! A locked or dead keyring can block for ever, and its calls take no time
//! limit, so each runs on a thread that can be left behind.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use keyring::Entry;
use secrecy::{ExposeSecret, SecretString};

use crate::error::{Error, Kind, Result};
use crate::system::clock::{Deadline, wait_for_person};
use crate::tracker::site::Site;

/// Shows the user what we wait for, or with `None` stops.
type ShowWait = Arc<dyn Fn(Option<&str>) + Send + Sync>;

const SERVICE: &str = "ckpt-issue";

/// Long enough for a person to answer the keyring's own prompt.
const PROMPT_LIMIT: Duration = Duration::from_mins(2);

/// A keyring that takes longer than this to give a token is stuck, or is asking the user.
const READ_LIMIT: Duration = Duration::from_secs(1);

/// Whether a search for a token asks the keyring, and how long it waits.
#[derive(Clone)]
pub enum Access {
    Off,
    /// Nobody is known to be there, so a prompt would get no answer.
    Unattended,
    /// A person is at a terminal.
    Attended(ShowWait),
}

/// Returns the token of `site`. A machine with no keyring has none.
pub fn get(site: &Site, access: &Access, deadline: Deadline) -> Result<Option<String>> {
    if matches!(access, Access::Off) {
        return Ok(None);
    }
    let pending = start(site, Entry::get_password)?;
    let mut answer = finish(&pending, deadline.within(READ_LIMIT));
    // A locked keyring asks for its password, and macOS asks again after each upgrade of a binary.
    if let (Err(_), Access::Attended(show)) = (&answer, access) {
        show(Some(
            "waiting for the system keyring, which may be asking you",
        ));
        answer = wait_for_person(|| finish(&pending, Deadline::after(PROMPT_LIMIT)));
        show(None);
    }
    match answer? {
        Ok(token) => Ok(Some(token)),
        Err(keyring::Error::NoEntry | keyring::Error::NoDefaultStore) => Ok(None),
        Err(cause) => Err(failed(&cause)),
    }
}

pub fn set(site: &Site, token: SecretString, deadline: Deadline) -> Result<()> {
    let store = move |entry: &Entry| entry.set_password(token.expose_secret());
    finish(&start(site, store)?, deadline)?.map_err(|cause| failed(&cause))
}

/// Removes the token of `site`, and returns whether there was one.
pub fn delete(site: &Site, deadline: Deadline) -> Result<bool> {
    match finish(&start(site, Entry::delete_credential)?, deadline)? {
        Ok(()) => Ok(true),
        Err(keyring::Error::NoEntry | keyring::Error::NoDefaultStore) => Ok(false),
        Err(cause) => Err(failed(&cause)),
    }
}

fn start<T: Send + 'static>(
    site: &Site,
    action: impl FnOnce(&Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<Receiver<keyring::Result<T>>> {
    let (sender, receiver) = mpsc::channel();
    let name = site.to_string();
    thread::Builder::new()
        .spawn(move || sender.send(Entry::new(SERVICE, &name).and_then(|entry| action(&entry))))
        .map_err(|cause| unusable(format!("cannot open the system keyring: {cause}")))?;
    Ok(receiver)
}

fn finish<T>(pending: &Receiver<T>, deadline: Deadline) -> Result<T> {
    pending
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
