//! The part of `init` that settles where checkpoints go, and gets the user's consent to it.

use clap::{Args, ValueEnum};

use super::app::App;
use super::prompt::Prompt;
use super::spinner::while_waiting;
use crate::clients;
use crate::config;
use crate::config::{Config, DestinationChoice, Suggestion};
use crate::error::{Error, Kind, Result};
use crate::model::{Place, Service};
use crate::store::Store;
use crate::tracker::{Site, Visibility};

#[derive(Debug, Args)]
pub struct Destination {
    /// Where checkpoints go; naming a service is consent to post there
    #[arg(long, ignore_case = true)]
    tracker: Option<TrackerChoice>,
    /// The project, if it is not that of `origin`
    #[arg(long, value_name = "OWNER/NAME")]
    project: Option<String>,
    /// The API's root on your own server: …/api/v3, …/api/v4 or …/api/v1
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// Post even if anyone can read the project
    #[arg(long)]
    allow_public: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum TrackerChoice {
    Local,
    Github,
    Gitlab,
    #[value(alias = "forgejo")]
    Gitea,
}

impl TrackerChoice {
    fn service(self) -> Option<Service> {
        match self {
            Self::Local => None,
            Self::Github => Some(Service::GitHub),
            Self::Gitlab => Some(Service::GitLab),
            Self::Gitea => Some(Service::Gitea),
        }
    }
}

impl Destination {
    pub fn is_given(&self) -> bool {
        self.tracker.is_some() || self.names_a_remote()
    }

    fn names_a_remote(&self) -> bool {
        self.project.is_some() || self.api_url.is_some() || self.allow_public
    }

    pub fn choose(
        &self,
        app: &App,
        prompt: Option<Prompt>,
        yes: bool,
    ) -> Result<DestinationChoice> {
        let place = match prompt {
            _ if self.is_given() => self.by_flags(app)?,
            Some(prompt) => ask(app, prompt)?,
            None => unasked(app, yes)?,
        };
        let allow_public = if self.allow_public {
            Some(true)
        } else {
            public_consent(app, &place, prompt)?
        };
        Ok(DestinationChoice {
            place,
            allow_public,
        })
    }

    /// Lays the flags over the settings, as the strongest layer.
    fn by_flags(&self, app: &App) -> Result<Place> {
        if self.tracker == Some(TrackerChoice::Local) {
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
        let mut config = app.config()?.clone();
        if let Some(service) = self.tracker.and_then(TrackerChoice::service) {
            if config.service.is_some_and(|old| old != service) {
                (config.project, config.api_url) = (None, None);
            }
            config.tracker = Some(service);
        }
        config.project =
            parse("--project", self.project.as_deref(), config::parse_project)?.or(config.project);
        config.api_url =
            parse("--api-url", self.api_url.as_deref(), config::parse_api_url)?.or(config.api_url);
        let remote = app.engine_with(&config).locator.home()?;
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

/// Clap would quote a bad value, and a URL's may hold a password.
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

/// Offers the present destination, or else the committed suggestion, or else the project of `origin`.
fn ask(app: &App, prompt: Prompt) -> Result<Place> {
    let mut config = app.config()?.clone();
    let Suggestion {
        tracker,
        project,
        api_url,
    } = config.suggested.clone();
    // With no service named, finding the project would send a request to the suggested host.
    let is_suggested = config.tracker.is_none() && tracker.is_some();
    if is_suggested {
        (config.tracker, config.project, config.api_url) = (tracker, project, api_url);
    }
    let Some(place) = app.engine_with(&config).locator.home()?.map(Place::Remote) else {
        return Ok(Place::Local);
    };
    let whose = if is_suggested {
        ", as this project's own files suggest"
    } else {
        ""
    };
    let question = format!(
        "Post checkpoints, with your token, to {}{whose}?",
        describe(&place)
    );
    Ok(if prompt.confirm(&question)? {
        place
    } else {
        Place::Local
    })
}

fn unasked(app: &App, yes: bool) -> Result<Place> {
    let config = app.config()?;
    let cause = if !yes {
        "`init` has no terminal to ask on"
    } else if config.tracker.is_none() && config.suggested != Suggestion::default() {
        "`--yes` does not accept the destination that a committed file suggests"
    } else {
        return Ok(app
            .engine()?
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

/// Reads the project once. Delivery checks again, so a failure here only warns.
fn public_consent(app: &App, place: &Place, prompt: Option<Prompt>) -> Result<Option<bool>> {
    let Place::Remote(remote) = place else {
        return Ok(None);
    };
    let present = app.config()?;
    let config = Config {
        tracker: Some(remote.service),
        project: Some(remote.project.clone()),
        api_url: Some(remote.api.clone()),
        ..present.clone()
    };
    let is_moving = present
        .project
        .as_ref()
        .is_some_and(|old| !old.eq_ignore_ascii_case(&remote.project))
        || present
            .api_url
            .as_ref()
            .is_some_and(|old| old.origin() != remote.api.origin());
    let engine = app.engine_with(&config);
    match while_waiting(|| engine.trackers.connect(place)?.project()) {
        Ok(project)
            if project.visibility == Visibility::Public && (is_moving || !present.allow_public) =>
        {
            let warning = format!("anyone can read the issues of {}", describe(place));
            match prompt {
                Some(prompt)
                    if prompt
                        .confirm(&format!("Note that {warning}. Post there all the same?"))? =>
                {
                    Ok(Some(true))
                }
                _ => Err(Error::new(
                    Kind::Consent,
                    warning,
                    "add `--allow-public`, or choose a private project with `--project`",
                )),
            }
        }
        Ok(_) => Ok(None),
        Err(error) if error.kind == Kind::Config => Err(error),
        Err(error) => {
            app.store.warn(format!(
                "the project was not checked: {error}; {}",
                error.hint
            ));
            Ok(None)
        }
    }
}

/// Says so if the choice just written is not the one in force.
pub fn warn_if_overridden(app: &App, place: &Place) -> Result<()> {
    let root = app.workspace.root();
    let store_dir = Store::home(root, app.workspace.common_dir());
    let (config, _) = Config::load(root, &store_dir, &clients::folders())?;
    if app.engine_with(&config).locator.destination().ok().as_ref() != Some(place) {
        let variables = "CKPT_ISSUE_TRACKER, CKPT_ISSUE_PROJECT or CKPT_ISSUE_API_URL";
        app.store
            .warn(format!("{variables} overrides this destination; unset it"));
    }
    Ok(())
}

pub fn describe(place: &Place) -> String {
    match place {
        Place::Local => place.to_string(),
        Place::Remote(remote) => format!("{} on {}", remote.project, Site::of(&remote.api)),
    }
}
