//! Works out which project and issue the user means, and what to call them.
//!
//! The settings decide first and `origin` second. `upstream` never does, since
//! private notes would then land in the parent of a fork.

pub mod parse;
mod probe;
#[cfg(test)]
mod tests;

use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use url::Url;

use self::parse::{GitHost, GitUrl, Id, IssuePage};
pub use self::parse::{project_path, storable_id};
use super::http::{Network, is_loopback};
use super::site::Site;
use super::token::HostRelation;
use crate::config::Config;
use crate::error::{Error, Kind, Result};
use crate::model::{IssueRef, Place, Remote, Service};
use crate::system::child;
use crate::system::clock::Deadline;
use crate::text::printable;

const SSH_LIMIT: Duration = Duration::from_secs(2);

/// Each fact is worked out once, when it is first needed.
pub struct Locator {
    tracker: Option<Service>,
    project: Option<String>,
    api_url: Option<Url>,
    network: Network,
    origin: LazyLock<Option<GitUrl>, Box<dyn FnOnce() -> Option<GitUrl> + Send>>,
    origin_site: OnceLock<Result<Option<Site>>>,
    home: OnceLock<Result<Option<Remote>>>,
}

impl Locator {
    /// `origin` gives that remote's URL, after `insteadOf`.
    pub fn new(
        config: &Config,
        origin: impl FnOnce() -> Option<String> + Send + 'static,
        offline: bool,
        deadline: Deadline,
    ) -> Self {
        // One spelling for each API, because addresses are compared and stored.
        let api_url = config.api_url.clone().map(|mut api| {
            let path = api.path().trim_end_matches('/').to_owned();
            api.set_path(&path);
            api
        });
        Self {
            tracker: config.tracker,
            project: config.project.clone(),
            api_url,
            network: Network::new(deadline, offline, config.allow_http, None),
            origin: LazyLock::new(Box::new(|| parse::git_url(&origin()?))),
            origin_site: OnceLock::new(),
            home: OnceLock::new(),
        }
    }

    /// Returns where new issues go.
    pub fn destination(&self) -> Result<Place> {
        if self.tracker.is_none() {
            return Ok(Place::Local);
        }
        self.home()?.map(Place::Remote).ok_or_else(|| {
            Error::new(
                Kind::Config,
                "`project` is not set, and `origin` names none",
                "run `ckpt-issue init --project OWNER/NAME`",
            )
        })
    }

    /// Returns the project that a bare number refers to, from the settings or `origin`.
    pub fn home(&self) -> Result<Option<Remote>> {
        self.home.get_or_init(|| self.find_home()).clone()
    }

    /// Reads `42`, `#42`, an issue's URL or a local key.
    pub fn resolve(&self, text: &str) -> Result<IssueRef> {
        let (place, number) = match parse::id(text)? {
            Id::Key(key) => return Ok(IssueRef::local(key)),
            Id::Page(page) => (Place::Remote(self.project_of(&page)?), page.number),
            Id::Number(number) if self.tracker.is_some() => (self.destination()?, number),
            // If neither the settings nor `origin` give a project, the number can only name a local
            // issue's folder that was made by hand.
            Id::Number(number) => (self.home()?.map_or(Place::Local, Place::Remote), number),
        };
        let id = number.into();
        Ok(IssueRef { place, id })
    }

    /// Returns the shortest ID that finds `issue` both here and in a fresh
    /// clone. It is safe unquoted in a shell.
    pub fn name(&self, issue: &IssueRef) -> String {
        match (&issue.place, self.url(issue)) {
            (Place::Remote(remote), Some(url)) if !self.is_named_by_number(remote) => {
                let is_plain = |c: char| c.is_alphanumeric() || "/:.-_%".contains(c);
                if url.chars().all(is_plain) {
                    url
                } else {
                    format!("'{}'", url.replace('\'', "%27"))
                }
            }
            _ => issue.id.to_string(),
        }
    }

    /// Returns the project at a git URL, if that is on the same server as `remote`.
    pub fn project_beside(&self, remote: &Remote, git_url: &str) -> Option<Remote> {
        let (url, site) = (parse::git_url(git_url)?, Site::of(&remote.api));
        let is_on_server = match &url.host {
            GitHost::Web(other) => *other == site,
            GitHost::Ssh(name) => {
                name.eq_ignore_ascii_case(site.host())
                    || self.ask_ssh(name).is_ok_and(|other| other == site)
            }
        };
        let prefix = format!("{}/", Site::of_api(&remote.api).prefix());
        let project = project_path(
            remote.service,
            url.path.strip_prefix(&prefix).unwrap_or(&url.path),
        )?;
        is_on_server.then(|| Remote {
            project,
            ..remote.clone()
        })
    }

    /// Returns the web page of a remote issue.
    pub fn url(&self, issue: &IssueRef) -> Option<String> {
        let Place::Remote(remote) = &issue.place else {
            return None;
        };
        Some(Site::of_api(&remote.api).issue_page(remote.service, &remote.project, &issue.id))
    }

    /// Returns the service and API of `site`, asking the server if nothing else tells.
    pub fn server(&self, site: &Site) -> Result<(Service, Url)> {
        self.server_with(site, self.tracker.filter(|_| self.is_home(site)))
    }

    /// Returns the server of the settings, or else that of `origin`.
    pub fn home_site(&self) -> Result<Option<Site>> {
        if let Some(api) = &self.api_url {
            return Ok(Some(Site::of(api)));
        }
        // Ignore an `origin` on another service than the chosen tracker. It may be a mirror, and
        // does not say where the issues are.
        let fits = |site: &Site| {
            let both = self.tracker.zip(site.public_service());
            both.is_none_or(|(chosen, found)| chosen == found)
        };
        let origin = self.origin_site()?.filter(fits);
        Ok(origin.or_else(|| Site::default_for(self.tracker?)))
    }

    /// Returns how the user has come to talk to `api`, which decides the tokens that it gets.
    pub(super) fn relation(&self, api: &Url) -> HostRelation {
        if !self.is_home(&Site::of(api)) {
            HostRelation::Other
        } else if self.api_url.is_some() {
            HostRelation::Configured
        } else {
            HostRelation::Origin
        }
    }

    fn is_home(&self, site: &Site) -> bool {
        matches!(self.home_site(), Ok(Some(home)) if home == *site)
    }

    fn find_home(&self) -> Result<Option<Remote>> {
        if self.project.is_none() && self.origin.is_none() {
            return Ok(None);
        }
        let Some(site) = self.home_site()? else {
            return match self.tracker {
                Some(_) => Err(no_api("`origin` does not say which server that is")),
                None => Ok(None),
            };
        };
        let Some(project) = &self.project else {
            return self.project_of_origin(&site);
        };
        let (service, api) = self.server(&site)?;
        remote(service, api, project).map(Some)
    }

    fn project_of_origin(&self, site: &Site) -> Result<Option<Remote>> {
        let Some(origin) = &*self.origin else {
            return Ok(None);
        };
        // The same path on an unrelated server may be a stranger's project.
        if self.api_url.is_none() && self.origin_site()?.as_ref() != Some(site) {
            return Ok(None);
        }
        self.project_at(site, self.tracker, &origin.path).map(Some)
    }

    fn project_of(&self, page: &IssuePage) -> Result<Remote> {
        let service = page
            .service
            .or(self.tracker.filter(|_| self.is_home(&page.site)));
        self.project_at(&page.site, service, &page.path)
            .map_err(|error| match error.kind {
                Kind::Config => Error {
                    kind: Kind::Usage,
                    ..error
                },
                _ => error,
            })
    }

    /// Returns the project at a path of `site`, which may start with the server's own prefix.
    fn project_at(&self, site: &Site, service: Option<Service>, path: &str) -> Result<Remote> {
        let (service, mut api) = self.server_with(site, service)?;
        let prefix = format!("{}/", Site::of_api(&api).prefix());
        let mut project = path.strip_prefix(&prefix).unwrap_or(path);
        // Gitea has no subgroups, so what is left over must be its prefix.
        if let (Service::Gitea, "/") = (service, prefix.as_str())
            && let Some((cut, _)) = path.rmatch_indices('/').nth(1)
        {
            (api, project) = (site.under(&path[..cut]).api(service), &path[cut + 1..]);
        }
        remote(service, api, project)
    }

    fn server_with(&self, site: &Site, service: Option<Service>) -> Result<(Service, Url)> {
        let configured = self.api_url.as_ref().filter(|api| Site::of(api) == *site);
        let known = configured
            .and_then(|api| self.tracker.or(parse::service_of_api(api)))
            .or(service)
            .or_else(|| parse::service_of_site(site));
        let service = known.map_or_else(|| probe::service(&self.network, site), Ok)?;
        Ok((
            service,
            configured.map_or_else(|| site.api(service), Url::clone),
        ))
    }

    fn origin_site(&self) -> Result<Option<Site>> {
        let find = || match self.origin.as_ref().map(|origin| &origin.host) {
            None => Ok(None),
            Some(GitHost::Web(site)) => Ok(Some(site.clone())),
            Some(GitHost::Ssh(name)) => self.ask_ssh(name).map(Some),
        };
        self.origin_site.get_or_init(find).clone()
    }

    /// `ssh -G` prints the settings for a name, and connects to nothing.
    fn ask_ssh(&self, name: &str) -> Result<Site> {
        let deadline = self.network.deadline().within(SSH_LIMIT);
        let output = child::run(Command::new("ssh").args(["-G", "--", name]), deadline).ok();
        output
            .filter(|output| output.status.success())
            .and_then(|output| parse::ssh_target(name, &String::from_utf8_lossy(&output.stdout)))
            .ok_or_else(|| {
                let name = printable(name);
                no_api(&format!(
                    "`ssh -G` finds no server behind `{name}`, the host of `origin`"
                ))
            })
    }

    fn is_named_by_number(&self, remote: &Remote) -> bool {
        let Some(origin) = &*self.origin else {
            return false;
        };
        let site = Site::of_api(&remote.api);
        let path = origin.path.to_lowercase();
        let prefix = format!("{}/", site.prefix().to_lowercase());
        let is_on_host = || match &origin.host {
            GitHost::Ssh(name) if name.eq_ignore_ascii_case(site.host()) => true,
            _ => matches!(self.origin_site(), Ok(Some(found)) if found == Site::of(&remote.api)),
        };
        // The settings must not make the bare number mean an issue of another project.
        let project_agrees = |project: &String| project.eq_ignore_ascii_case(&remote.project);
        let settings_agree = self.project.as_ref().is_none_or(project_agrees)
            && self.api_url.as_ref().is_none_or(|api| *api == remote.api)
            && self.tracker.is_none_or(|service| service == remote.service);
        path.strip_prefix(&prefix).unwrap_or(&path) == remote.project
            && settings_agree
            && (is_loopback(&remote.api) && self.api_url.is_some() || is_on_host())
    }
}

fn remote(service: Service, api: Url, path: &str) -> Result<Remote> {
    let project = project_path(service, path).ok_or_else(|| {
        Error::new(
            Kind::Config,
            format!("`{}` is not a project's path", printable(path)),
            "set `project` to OWNER/NAME, or on GitLab to GROUP/SUBGROUP/NAME",
        )
    })?;
    Ok(Remote {
        service,
        api,
        project,
    })
}

fn no_api(why: &str) -> Error {
    Error::new(
        Kind::Config,
        format!("`api_url` is not set, and {why}"),
        "run `ckpt-issue init --api-url URL`, or set CKPT_ISSUE_API_URL",
    )
}
