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

/// Variables whose token belongs to one server.
pub struct VariableGroup {
    pub names: &'static [&'static str],
    /// Whether that is the server being asked about.
    pub is_for_site: bool,
    /// Which server that is, in words for the user.
    pub server: &'static str,
}

/// Returns the variables that may hold a token for `service`, strongest first.
pub fn of_service(
    service: Service,
    site: &Site,
    relation: HostRelation,
    env: impl Fn(&str) -> Option<String>,
) -> Vec<VariableGroup> {
    // `None` when no variable names a host, and otherwise whether the first names this one.
    let named_by = |names: &[&str]| {
        let host = names.iter().find_map(|name| env(name))?;
        Some(Site::parse(&host).is_some_and(|named| named.authority() == site.authority()))
    };
    let configured = relation == HostRelation::Configured;
    let cloud = site.is_github_cloud();
    let mut groups = vec![VariableGroup {
        names: &[OURS],
        is_for_site: relation != HostRelation::Other,
        server: "the server of `api_url`, or else of `origin`",
    }];
    match service {
        Service::GitHub => groups.extend([
            VariableGroup {
                names: &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
                is_for_site: !cloud && named_by(&["GH_HOST"]).unwrap_or(configured),
                server: "the Enterprise Server of GH_HOST, or else of `api_url`",
            },
            // In Actions, the job's token belongs to the server that runs the job.
            VariableGroup {
                names: &["GH_TOKEN", "GITHUB_TOKEN"],
                is_for_site: named_by(&["GITHUB_API_URL"]).unwrap_or(cloud),
                server: "the server of GITHUB_API_URL, or else github.com",
            },
        ]),
        Service::GitLab => groups.push(VariableGroup {
            names: &["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"],
            is_for_site: named_by(&["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_API_V4_URL"])
                .unwrap_or(site.authority() == "gitlab.com"),
            server: "the server of GITLAB_HOST, or else gitlab.com",
        }),
        Service::Gitea => groups.push(VariableGroup {
            names: &["GITEA_TOKEN", "FORGEJO_TOKEN"],
            is_for_site: named_by(&["GITEA_SERVER_URL", "FORGEJO_SERVER_URL"])
                .unwrap_or(configured),
            server: "the server of GITEA_SERVER_URL, or else of `api_url`",
        }),
    }
    groups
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
        let mut groups = of_service(service, &Site::parse(site).unwrap(), relation, env);
        groups.retain(|group| group.is_for_site);
        let names: Vec<_> = groups
            .iter()
            .flat_map(|group| group.names)
            .copied()
            .collect();
        assert_eq!(names.join(" ").replace("_TOKEN", ""), expected);
    }
}
