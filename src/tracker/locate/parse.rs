//! Reads issue IDs, git URLs and project paths. No I/O happens here.

use gix_url::Scheme;
use url::Url;

use crate::error::{Error, Kind, Result};
use crate::model::{IssueId, Service};
use crate::text::{clip, one_line, printable};
use crate::tracker::site::Site;
use crate::tracker::unsupported::{is_foreign_key, unsupported_tracker};

/// What a user wrote to name an issue.
#[derive(Debug, PartialEq, Eq)]
pub enum Id {
    Number(u64),
    Key(IssueId),
    Page(IssuePage),
}

/// An issue's web URL, taken apart.
#[derive(Debug, PartialEq, Eq)]
pub struct IssuePage {
    pub site: Site,
    /// The project, after the path that the server is installed under, if any.
    pub path: String,
    /// The service, where the URL's shape gives it away.
    pub service: Option<Service>,
    pub number: u64,
}

/// Where a git remote is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitUrl {
    pub host: GitHost,
    pub path: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GitHost {
    Web(Site),
    /// A name that means whatever the user's SSH config says.
    Ssh(String),
}

pub fn id(text: &str) -> Result<Id> {
    let text = text.trim();
    let digits = text.strip_prefix('#').unwrap_or(text);
    let id = if text.contains("://") {
        page(text)?.map(Id::Page)
    } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
        number(digits).map(Id::Number)
    } else {
        IssueId::parse(text).map(Id::Key)
    };
    id.ok_or_else(|| {
        // Such a key is a part of the path in its tracker's URLs.
        if let Some(key) = text.split(['/', '?']).find(|part| is_foreign_key(part)) {
            return unsupported_tracker(Kind::Usage, key);
        }
        // What comes before an `@` may be a password.
        let shown = one_line(text.rsplit('@').next().unwrap_or_default());
        Error::new(
            Kind::Usage,
            format!("`{}` does not name an issue", printable(&clip(&shown, 100))),
            "give its number, its URL, or a local key such as ck-7m2q9xd4",
        )
    })
}

/// Checks the form of an issue's name, and returns it without a URL's password and query.
pub fn storable_id(text: &str) -> Result<String> {
    if let Err(error) = id(text)
        && error.kind == Kind::Usage
    {
        return Err(error);
    }
    let Ok(mut url) = Url::parse(text.trim()) else {
        return Ok(text.trim().to_owned());
    };
    // These fail only on a URL with no host, which has nothing to remove.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url.into())
}

fn number(digits: &str) -> Option<u64> {
    digits.parse().ok().filter(|&number| number > 0)
}

fn page(text: &str) -> Result<Option<IssuePage>> {
    let (Some(site), Ok(url)) = (Site::parse(text), Url::parse(text)) else {
        return Ok(None);
    };
    let segments: Vec<_> = url.path().split('/').filter(|s| !s.is_empty()).collect();
    // From the right, as a project may itself be called `issues`.
    for at in (2..segments.len().saturating_sub(1)).rev() {
        let Some(number) = number(segments[at + 1]) else {
            continue;
        };
        match segments[at] {
            "issues" | "work_items" => {
                let dashed = segments[..at].strip_suffix(&["-"]);
                return Ok(Some(IssuePage {
                    site,
                    path: dashed.unwrap_or(&segments[..at]).join("/"),
                    service: dashed.map(|_| Service::GitLab),
                    number,
                }));
            }
            "pull" | "pulls" | "merge_requests" => {
                let message = format!("that URL names pull request {number}");
                return Err(Error::new(
                    Kind::NotAnIssue,
                    message,
                    "name an issue instead",
                ));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// Returns `None` for a remote that is on no server, such as a folder.
pub fn git_url(text: &str) -> Option<GitUrl> {
    let url = gix_url::parse(text.trim()).ok()?;
    let name = url.host_argument_safe()?;
    let host = match url.scheme {
        Scheme::Http | Scheme::Https => GitHost::Web(Site::parse(text)?),
        Scheme::Git => GitHost::Web(Site::parse(name)?),
        Scheme::Ssh => match public_ssh_host(name) {
            Some(site) => GitHost::Web(site),
            None => GitHost::Ssh(name.to_owned()),
        },
        _ => return None,
    };
    let path = str::from_utf8(&url.path).ok()?.trim_matches('/');
    Some(GitUrl {
        host,
        path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
    })
}

fn public_ssh_host(name: &str) -> Option<Site> {
    let site = match name {
        // These take SSH on port 443, and have no API.
        "ssh.github.com" => Site::parse("github.com")?,
        "altssh.gitlab.com" => Site::parse("gitlab.com")?,
        _ => Site::parse(name)?,
    };
    site.public_service().map(|_| site)
}

/// Returns the server that `ssh -G` printed for `name`, unless `name` is
/// still a bare word that only SSH or this network could know.
pub fn ssh_target(name: &str, settings: &str) -> Option<Site> {
    let mut lines = settings.lines();
    let host = lines
        .find_map(|line| line.strip_prefix("hostname "))?
        .trim();
    let last_label = host.rsplit_once('.').map(|(_, label)| label);
    // `github.com-work` is a common alias, and no domain ends so.
    let is_domain = last_label.is_some_and(|l| !l.contains(['-', '_']) || l.starts_with("xn--"));
    if host.eq_ignore_ascii_case(name) && !is_domain {
        return None;
    }
    public_ssh_host(host).or_else(|| Site::parse(host))
}

/// Returns a project's path in lowercase, if it is safe as it stands in a URL and a shell.
pub fn project_path(service: Service, text: &str) -> Option<String> {
    let is_name = |name: &str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        name.chars().all(is_plain) && name.chars().any(|c| c != '.')
    };
    let depth = text.split('/').count();
    let fits = depth == 2 || (depth > 2 && service == Service::GitLab);
    (fits && text.split('/').all(is_name)).then(|| text.to_ascii_lowercase())
}

/// Returns the service that an API's path names.
pub fn service_of_api(api: &Url) -> Option<Service> {
    match api.path().trim_end_matches('/').rsplit_once("/api/")?.1 {
        "v3" => Some(Service::GitHub),
        "v4" => Some(Service::GitLab),
        "v1" => Some(Service::Gitea),
        _ => None,
    }
}

/// Returns the service of a public site, or of a host such as `gitlab.example.com`.
pub fn service_of_site(site: &Site) -> Option<Service> {
    site.public_service()
        .or_else(|| match site.host().split_once('.')?.0 {
            "github" => Some(Service::GitHub),
            "gitlab" => Some(Service::GitLab),
            "gitea" | "forgejo" => Some(Service::Gitea),
            _ => None,
        })
}
