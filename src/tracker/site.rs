//! A server as people name it: the root of its web pages.
//!
//! It is the key of a token in the keyring, the name in a message, and the
//! bridge between a web URL and an API's root.

use std::fmt;

use url::{Position, Url};

use crate::model::Service;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site(Url);

impl Site {
    /// Returns the server that `url` is on, with no path.
    pub fn of(url: &Url) -> Self {
        let mut site = Self::of_api(url);
        site.0.set_path("");
        site
    }

    /// Returns the site of an API's root. It has a path if the server is installed under one.
    pub fn of_api(api: &Url) -> Self {
        let mut url = api.clone();
        let web_host = api.host_str().and_then(|host| {
            let bare = host.strip_prefix("api.").or(host.strip_prefix("www."))?;
            is_github_cloud(bare).then_some(bare)
        });
        // These fail only on a URL with no host, which has nothing to remove.
        let _ = (url.set_username(""), url.set_password(None));
        if web_host.is_some() {
            let _ = url.set_host(web_host);
        }
        let path = api.path().trim_end_matches('/');
        url.set_path(path.rsplit_once("/api/").map_or(path, |(prefix, _)| prefix));
        url.set_query(None);
        url.set_fragment(None);
        Self(url)
    }

    /// Reads `host`, `host:port` or an HTTP URL. Without a scheme, it is HTTPS.
    pub fn parse(text: &str) -> Option<Self> {
        let scheme = if text.contains("://") { "" } else { "https://" };
        let url = Url::parse(&format!("{scheme}{}", text.trim())).ok()?;
        matches!(url.scheme(), "http" | "https").then(|| Self::of(&url))
    }

    /// Returns the public site that a service's name alone stands for.
    pub fn default_for(service: Service) -> Option<Self> {
        match service {
            Service::GitHub => Self::parse("github.com"),
            Service::GitLab => Self::parse("gitlab.com"),
            Service::Gitea => None,
        }
    }

    /// Returns the same server, installed under `prefix`.
    pub fn under(&self, prefix: &str) -> Self {
        let mut url = self.0.clone();
        url.set_path(prefix);
        Self(url)
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Returns the host, and the port unless it is the scheme's own.
    pub fn authority(&self) -> &str {
        &self.0[Position::BeforeHost..Position::AfterPort]
    }

    /// Returns the path that the server is installed under, with no outer slashes.
    pub fn prefix(&self) -> &str {
        self.0.path().trim_matches('/')
    }

    pub fn is_github_cloud(&self) -> bool {
        self.0.port().is_none() && is_github_cloud(self.host())
    }

    /// Returns the service, if this is one of the public ones.
    pub fn public_service(&self) -> Option<Service> {
        match self.host() {
            "gitlab.com" => Some(Service::GitLab),
            "codeberg.org" | "gitea.com" => Some(Service::Gitea),
            _ => self.is_github_cloud().then_some(Service::GitHub),
        }
    }

    /// Returns the root of the API that `service` has on this site.
    pub fn api(&self, service: Service) -> Url {
        let mut url = self.0.clone();
        let version = match service {
            Service::GitHub if self.is_github_cloud() => {
                let _ = url.set_host(Some(&format!("api.{}", self.host())));
                return url;
            }
            Service::GitHub => "v3",
            Service::GitLab => "v4",
            Service::Gitea => "v1",
        };
        url.set_path(format!("{}/api/{version}", self.prefix()).trim_start_matches('/'));
        url
    }

    /// Returns the web page of an issue.
    pub fn issue_page(&self, service: Service, project: &str, id: &impl fmt::Display) -> String {
        let root = self.0.as_str().trim_end_matches('/');
        match service {
            Service::GitLab => format!("{root}/{project}/-/issues/{id}"),
            Service::GitHub | Service::Gitea => format!("{root}/{project}/issues/{id}"),
        }
    }
}

fn is_github_cloud(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

/// Writes the form that [`Site::parse`] reads back.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.scheme() {
            "https" => f.write_str(self.authority()),
            scheme => write!(f, "{scheme}://{}", self.authority()),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Service::GitHub, "https://api.github.com/", "github.com")]
    #[case(Service::GitHub, "https://api.acme.ghe.com/", "acme.ghe.com")]
    #[case(Service::GitHub, "https://api.example/api/v3", "api.example")]
    #[case(Service::GitLab, "https://a.example:8443/lab/api/v4", "a.example:8443")]
    #[case(
        Service::Gitea,
        "http://127.0.0.1:3000/api/v1",
        "http://127.0.0.1:3000"
    )]
    fn an_api_and_its_site_lead_to_each_other(
        #[case] service: Service,
        #[case] api: Url,
        #[case] name: &str,
    ) {
        assert_eq!(Site::of_api(&api).api(service), api);
        assert_eq!(Site::of(&api).to_string(), name);
        assert_eq!(Site::parse(name), Some(Site::of(&api)));
    }
}
