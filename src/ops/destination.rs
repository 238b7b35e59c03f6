//! The part of `init` that settles where checkpoints go, and gets the user's consent to it.

use super::{Outcome, Project};
use crate::clients;
use crate::config::{self, Config, DestinationChoice, Suggestion};
use crate::error::{Error, Kind, Result};
use crate::model::{Notice, OptionalStep, Place, Remote, Service};
use crate::tracker::{Site, Visibility};

/// Puts a question to the user, and returns whether they agree.
pub type Confirm<'a> = &'a dyn Fn(&str) -> Result<bool>;

/// What the user has said of the destination.
#[derive(Debug, Clone, Default)]
pub struct DestinationFlags {
    /// The inner `None` is the local tracker.
    pub tracker: Option<Option<Service>>,
    pub project: Option<String>,
    pub api_url: Option<String>,
    pub allow_public: bool,
}

impl Project {
    /// Works out the destination, and writes nothing. Without flags it asks through `confirm`,
    /// or with `yes` takes the project of `origin`.
    pub fn choose_destination(
        &self,
        flags: &DestinationFlags,
        confirm: Option<Confirm<'_>>,
        yes: bool,
    ) -> Outcome<DestinationChoice> {
        self.outcome(|| {
            let place = match confirm {
                _ if flags.is_given() => flags.place(self)?,
                Some(confirm) => ask(self, confirm)?,
                None => choose_without_asking(self, yes)?,
            };
            let allow_public = check_access(self, &place, flags.allow_public, confirm)?;
            Ok(DestinationChoice {
                place,
                allow_public,
            })
        })
    }
}

impl DestinationFlags {
    pub fn is_given(&self) -> bool {
        self.tracker.is_some() || self.names_a_remote()
    }

    fn names_a_remote(&self) -> bool {
        self.project.is_some() || self.api_url.is_some() || self.allow_public
    }

    /// Lays the flags over the settings, as the strongest layer.
    fn place(&self, project: &Project) -> Result<Place> {
        if self.tracker == Some(None) {
            if self.names_a_remote() {
                let message = "the local tracker has no project, server or public";
                return Err(Error::new(
                    Kind::Usage,
                    message,
                    "give `--tracker local` alone",
                ));
            }
            return Ok(Place::Local);
        }
        let mut config = project.config()?.clone();
        if let Some(service) = self.tracker.flatten() {
            if config.service.is_some_and(|old| old != service) {
                (config.project, config.api_url) = (None, None);
            }
            config.tracker = Some(service);
        }
        config.project =
            parse("--project", self.project.as_deref(), config::parse_project)?.or(config.project);
        config.api_url =
            parse("--api-url", self.api_url.as_deref(), config::parse_api_url)?.or(config.api_url);
        let remote = project.services_with(&config).locator.home()?;
        remote.map(Place::Remote).ok_or_else(|| {
            let message = "`origin` does not say which project to post to";
            Error::new(
                Kind::Config,
                message,
                "give both `--tracker SERVICE` and `--project OWNER/NAME`",
            )
        })
    }
}

/// The error does not quote the value, as a URL may hold a password.
fn parse<T>(
    flag: &str,
    text: Option<&str>,
    read: fn(&str) -> std::result::Result<T, &'static str>,
) -> Result<Option<T>> {
    let refuse = |expected| {
        Error::new(
            Kind::Usage,
            format!("{flag} must be {expected}"),
            "see `ckpt-issue init --help`",
        )
    };
    text.map(read).transpose().map_err(refuse)
}

/// Offers the present destination, or else the committed suggestion, or else the project of
/// `origin`.
fn ask(project: &Project, confirm: Confirm<'_>) -> Result<Place> {
    let mut config = project.config()?.clone();
    let suggested = config.suggested.clone();
    // With no service named, finding the project would send a request to the suggested host.
    let is_suggested = config.tracker.is_none() && suggested.tracker.is_some();
    if is_suggested {
        (config.tracker, config.project, config.api_url) =
            (suggested.tracker, suggested.project, suggested.api_url);
    }
    let Some(remote) = project.services_with(&config).locator.home()? else {
        return Ok(Place::Local);
    };
    let place = Place::Remote(remote);
    let whose = if is_suggested {
        ", as this project's own files suggest"
    } else {
        ""
    };
    let question = format!(
        "Post checkpoints, with your token, to {}{whose}?",
        describe(&place)
    );
    Ok(if confirm(&question)? {
        place
    } else {
        Place::Local
    })
}

fn choose_without_asking(project: &Project, yes: bool) -> Result<Place> {
    let config = project.config()?;
    let cause = if !yes {
        "`init` has no terminal to ask on"
    } else if config.tracker.is_none() && config.suggested != Suggestion::default() {
        "`--yes` does not accept the destination that a committed file suggests"
    } else {
        return Ok(project
            .services()?
            .locator
            .home()?
            .map_or(Place::Local, Place::Remote));
    };
    let hint = format!(
        "say what you want: `--tracker local|github|gitlab|gitea`, `--client {}`",
        clients::names().join("|")
    );
    Err(Error::new(Kind::Usage, cause, hint))
}

/// Checks that saves can go to `place`, and that the user accepts its readers. Returns the consent
/// to a public project, if that is given now.
///
/// A problem that can go away without another `init`, as with the network or the token, is only a warning.
fn check_access(
    project: &Project,
    place: &Place,
    allow_public: bool,
    confirm: Option<Confirm<'_>>,
) -> Result<Option<bool>> {
    let given = allow_public.then_some(true);
    let Place::Remote(remote) = place else {
        return Ok(given);
    };
    let config = Config {
        tracker: Some(remote.service),
        project: Some(remote.project.clone()),
        api_url: Some(remote.api.clone()),
        ..project.config()?.clone()
    };
    let tracker = project.services_with(&config).trackers.open(place);
    let info = match project.waiting(|| tracker.project()) {
        Ok(info) => info,
        Err(error) if error.kind == Kind::Config => return Err(error),
        Err(error) => {
            project
                .notices
                .push(Notice::StepFailed(OptionalStep::CheckProject, error));
            return Ok(given);
        }
    };
    match project.waiting(|| tracker.check_writable()) {
        Ok(()) => {}
        Err(error) if error.kind == Kind::Closed => return Err(error),
        Err(error) => project
            .notices
            .push(Notice::StepFailed(OptionalStep::CheckWriting, error)),
    }
    match info.visibility {
        _ if allow_public => Ok(given),
        Visibility::Public if !has_consent(project.config()?, remote) => {
            let hint = "add `--allow-public`, or choose a private project with `--project`";
            accept_readers("anyone", place, confirm, hint).map(|()| Some(true))
        }
        Visibility::Internal if confirm.is_some() => {
            let hint = "choose a private project with `--project`";
            accept_readers("anyone with an account", place, confirm, hint).map(|()| None)
        }
        Visibility::Internal => {
            project
                .notices
                .push(Notice::OpenToEveryAccount(place.clone()));
            Ok(None)
        }
        Visibility::Public | Visibility::Private => Ok(None),
    }
}

/// Whether `allow_public` is set, and was set for this same project.
fn has_consent(present: &Config, remote: &Remote) -> bool {
    let is_same_project = |old: &String| old.eq_ignore_ascii_case(&remote.project);
    present.allow_public
        && present.project.as_ref().is_none_or(is_same_project)
        && present
            .api_url
            .as_ref()
            .is_none_or(|old| old.origin() == remote.api.origin())
}

/// Fails unless the user agrees that `readers` may read the issues of `place`.
fn accept_readers(
    readers: &str,
    place: &Place,
    confirm: Option<Confirm<'_>>,
    hint: &str,
) -> Result<()> {
    let warning = format!("{readers} can read the issues of {}", describe(place));
    match confirm {
        Some(confirm) if confirm(&format!("Note that {warning}. Post there all the same?"))? => {
            Ok(())
        }
        _ => Err(Error::new(Kind::Consent, warning, hint)),
    }
}

/// Says so if the choice just written is not the one in force.
pub fn warn_if_overridden(project: &Project, place: &Place) -> Result<()> {
    let (root, store_dir) = (project.workspace.root(), project.store.home_dir());
    let (config, _) = Config::load(&project.env, root, store_dir, &clients::folders())?;
    let in_force = project.services_with(&config).locator.destination().ok();
    if in_force.as_ref() != Some(place) {
        project.notices.push(Notice::OverriddenDestination);
    }
    Ok(())
}

pub fn describe(place: &Place) -> String {
    match place {
        Place::Local => place.to_string(),
        Place::Remote(remote) => format!("{} on {}", remote.project, Site::of(&remote.api)),
    }
}
