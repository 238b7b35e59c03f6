//! Which environment variables hold a token for a server.
//!
//! A variable belongs to one host. An issue's URL can name any server, and
//! naming one must never be enough to be sent a token.

use crate::model::Service;
use crate::tracker::site::Site;

pub const OURS: &str = "CKPT_ISSUE_TOKEN";

/// Every variable that may hold a tracker's token.
pub const ALL: [&str; 10] = [
    OURS,
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "OAUTH_TOKEN",
    "GITEA_TOKEN",
    "FORGEJO_TOKEN",
];

/// How the user has come to talk to a server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HostRelation {
    /// `api_url` names it.
    Configured,
    /// It is `origin`'s, or the public one of the chosen service.
    Origin,
    /// Only a URL or a queued checkpoint names it.
    Other,
}

/// Returns the variables whose token belongs to `site`, strongest first.
pub fn for_site(
    service: Service,
    site: &Site,
    relation: HostRelation,
    env: impl Fn(&str) -> Option<String>,
) -> Vec<&'static str> {
    // `None` when no variable names a host, and otherwise whether the first names this one.
    let named_by = |names: &[&str]| {
        let host = names.iter().find_map(|name| env(name))?;
        Some(Site::parse(&host).is_some_and(|named| named.authority() == site.authority()))
    };
    let configured = relation == HostRelation::Configured;
    let mut names = Vec::new();
    let mut offer = |belongs: bool, more: &[&'static str]| {
        names.extend(more.iter().filter(|_| belongs));
    };
    offer(relation != HostRelation::Other, &[OURS]);
    match service {
        Service::GitHub => {
            let cloud = site.is_github_cloud();
            let enterprise = !cloud && named_by(&["GH_HOST"]).unwrap_or(configured);
            offer(
                enterprise,
                &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
            );
            // In Actions, the job's token belongs to the server that runs the job.
            let usual = named_by(&["GITHUB_API_URL"]).unwrap_or(cloud);
            offer(usual, &["GH_TOKEN", "GITHUB_TOKEN"]);
        }
        Service::GitLab => {
            let own = named_by(&["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_API_V4_URL"]);
            let own = own.unwrap_or(site.authority() == "gitlab.com");
            offer(own, &["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"]);
        }
        Service::Gitea => {
            let own = named_by(&["GITEA_SERVER_URL", "FORGEJO_SERVER_URL"]);
            offer(own.unwrap_or(configured), &["GITEA_TOKEN", "FORGEJO_TOKEN"]);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::HostRelation::{Configured, Origin, Other};
    use super::*;
    use crate::model::Service::{GitHub, GitLab, Gitea};

    #[rstest]
    #[case(GitHub, "github.com", Origin, "", "CKPT_ISSUE GH GITHUB")]
    #[case(GitHub, "acme.ghe.com", Other, "", "GH GITHUB")]
    #[case(GitHub, "github.com.example", Other, "", "")]
    #[case(GitHub, "a.test", Origin, "", "CKPT_ISSUE")]
    #[case(
        GitHub,
        "a.test",
        Other,
        "GH_HOST=a.test",
        "GH_ENTERPRISE GITHUB_ENTERPRISE"
    )]
    #[case(GitHub, "a.test", Configured, "GH_HOST=b.test", "CKPT_ISSUE")]
    #[case(GitHub, "a.test", Other, "GITHUB_API_URL=a.test/api/v3", "GH GITHUB")]
    #[case(GitHub, "github.com", Other, "GITHUB_API_URL=a.test/api/v3", "")]
    #[case(GitLab, "gitlab.com", Other, "", "GITLAB GITLAB_ACCESS")]
    #[case(GitLab, "gitlab.com", Other, "GITLAB_HOST=a.test", "")]
    #[case(GitLab, "a.test", Configured, "", "CKPT_ISSUE")]
    #[case(GitLab, "a.test:8443", Other, "GITLAB_HOST=a.test", "")]
    #[case(Gitea, "a.test", Configured, "", "CKPT_ISSUE GITEA FORGEJO")]
    #[case(Gitea, "a.test", Other, "", "")]
    fn a_variable_serves_its_own_host_only(
        #[case] service: Service,
        #[case] site: &str,
        #[case] relation: HostRelation,
        #[case] setting: &str,
        #[case] expected: &str,
    ) {
        let env = |name: &str| Some(setting.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        let names = for_site(service, &Site::parse(site).unwrap(), relation, env);
        assert_eq!(names.join(" ").replace("_TOKEN", ""), expected);
    }
}
