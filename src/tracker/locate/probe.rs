//! Asks an unknown server which service it runs. No token is sent.

use serde_json::Value;
use url::Url;

use crate::error::{Error, Kind, Result};
use crate::model::Service;
use crate::system::parallel::each;
use crate::tracker::http::{HttpRequest, Network, Reply};
use crate::tracker::site::Site;

/// Tries the three APIs at once. Each can be recognised from its reply to a request with no token.
pub fn service(network: &Network, site: &Site) -> Result<Service> {
    let services = [Service::GitHub, Service::GitLab, Service::Gitea];
    let answers = each(services, |service| {
        let url = route(site, service);
        let reply = network.block_on(network.exchange(&url, &HttpRequest::default()))?;
        Ok(is_from(service, &reply).then_some(service))
    });
    if let Some(service) = answers.iter().flatten().flatten().next() {
        return Ok(*service);
    }
    // If a request failed, report that instead.
    answers.into_iter().collect::<Result<Vec<_>>>()?;
    Err(Error::new(
        Kind::Config,
        format!("cannot tell which tracker runs on {site}"),
        "name it with `ckpt-issue init --tracker NAME --api-url URL`",
    ))
}

fn route(site: &Site, service: Service) -> Url {
    let mut url = site.api(service);
    let name = match service {
        Service::GitHub | Service::GitLab => "user",
        Service::Gitea => "version",
    };
    url.set_path(&format!("{}/{name}", url.path()));
    url
}

fn is_from(service: Service, reply: &Reply) -> bool {
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let has_header = |name| reply.headers().contains_key(name);
    let says = |words| body["message"].as_str().is_some_and(|m| m.contains(words));
    match service {
        Service::GitHub => {
            has_header("x-github-request-id") || body["documentation_url"].is_string()
        }
        Service::GitLab => has_header("x-gitlab-meta") || says("401 Unauthorized"),
        Service::Gitea => body["version"].is_string() || says("signed in user"),
    }
}
