//! The locator from the outside. It is offline, and no case starts a program.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use super::*;

/// `settings` holds any of a tracker, a project and an API's URL.
fn locator(settings: &str, origin: &str) -> Locator {
    let mut config = Config::default();
    for word in settings.split_whitespace() {
        match word {
            "github" => config.tracker = Some(Service::GitHub),
            "gitlab" => config.tracker = Some(Service::GitLab),
            "gitea" => config.tracker = Some(Service::Gitea),
            url if url.contains("://") => config.api_url = Some(url.parse().unwrap()),
            project => config.project = Some(project.to_owned()),
        }
    }
    let origin = Some(origin.to_owned()).filter(|url| !url.is_empty());
    Locator::new(
        &config,
        || origin,
        true,
        Deadline::after(Duration::from_secs(5)),
    )
}

fn show(place: Result<Place>) -> String {
    match place {
        Ok(Place::Local) => "local".to_owned(),
        Ok(Place::Remote(r)) => format!("{:?} {} {}", r.service, r.api, r.project),
        Err(error) => format!("{:?}", error.kind),
    }
}

const HUB: &str = "git@github.com:Acme/API.git";

#[rstest]
#[case("", HUB, "local")]
#[case("github", HUB, "GitHub https://api.github.com/ acme/api")]
#[case("github o/r", HUB, "GitHub https://api.github.com/ o/r")]
#[case("github o/r", "", "GitHub https://api.github.com/ o/r")]
#[case(
    "github",
    "ssh://git@ssh.github.com:443/o/r",
    "GitHub https://api.github.com/ o/r"
)]
#[case(
    "github",
    "https://u:pw@a.test/o/r.git/",
    "GitHub https://a.test/api/v3 o/r"
)]
#[case(
    "gitlab",
    "https://gitlab.com/a/b/c.git",
    "GitLab https://gitlab.com/api/v4 a/b/c"
)]
#[case("gitlab a/b", HUB, "GitLab https://gitlab.com/api/v4 a/b")]
#[case(
    "gitlab https://a.test/lab/api/v4/",
    "https://a.test/lab/a/b",
    "GitLab https://a.test/lab/api/v4 a/b"
)]
#[case(
    "gitea",
    "https://a.test:3000/git/o/r",
    "Gitea https://a.test:3000/git/api/v1 o/r"
)]
#[case(
    "gitea https://a.test/api/v1",
    "work-alias:o/r.git",
    "Gitea https://a.test/api/v1 o/r"
)]
#[case::another_services_origin("gitlab", HUB, "Config")]
#[case::no_server("gitea o/r", "", "Config")]
#[case::a_folder("github", "/srv/git/r.git", "Config")]
#[case::a_path_that_climbs("github o/..", "", "Config")]
fn the_destination_comes_from_the_settings_then_origin(
    #[case] settings: &str,
    #[case] origin: &str,
    #[case] expected: &str,
) {
    assert_eq!(show(locator(settings, origin).destination()), expected);
}

#[rstest]
#[case(" #007 ", "GitHub https://api.github.com/ acme/api")]
#[case("ck-7m2q9xd4", "local")]
#[case(
    "https://www.github.com/O/R/issues/7#issuecomment-1",
    "GitHub https://api.github.com/ o/r"
)]
#[case(
    "https://github.com/o/issues/issues/7/",
    "GitHub https://api.github.com/ o/issues"
)]
#[case(
    "https://a.test/a/b/c/-/work_items/7?x=1",
    "GitLab https://a.test/api/v4 a/b/c"
)]
#[case(
    "https://codeberg.org/o/r/issues/7",
    "Gitea https://codeberg.org/api/v1 o/r"
)]
#[case::needs_the_probe("https://a.test/o/r/issues/7", "Unreachable")]
#[case("https://github.com/o/r/pull/7/files", "NotAnIssue")]
#[case("https://gitlab.com/a/b/-/merge_requests/7", "NotAnIssue")]
#[case("https://github.com/o/r", "Usage")]
#[case("https://github.com/o/$(x)/issues/7", "Usage")]
#[case("file:///o/r/issues/7", "Usage")]
#[case("", "Usage")]
#[case("0", "Usage")]
#[case("../7", "Usage")]
#[case("99999999999999999999999", "Usage")]
fn an_id_names_its_place(#[case] id: &str, #[case] expected: &str) {
    let place = locator("", HUB).resolve(id).map(|issue| issue.place);
    assert_eq!(show(place), expected);
}

#[rstest]
#[case("", HUB, "https://github.com/acme/api/issues/7", "7")]
#[case(
    "",
    HUB,
    "https://github.com/o/r/issues/7",
    "https://github.com/o/r/issues/7"
)]
#[case(
    "",
    HUB,
    "https://gitlab.com/acme/api/-/issues/7",
    "https://gitlab.com/acme/api/-/issues/7"
)]
#[case(
    "github o/r",
    HUB,
    "https://github.com/acme/api/issues/7",
    "https://github.com/acme/api/issues/7"
)]
#[case("github o/r", "", "7", "https://github.com/o/r/issues/7")]
#[case("github http://127.0.0.1:9", HUB, "7", "7")]
#[case(
    "github o/r http://127.0.0.1:9",
    HUB,
    "7",
    "http://127.0.0.1:9/o/r/issues/7"
)]
#[case(
    "gitea o/r http://[::1]:9/api/v1",
    "",
    "7",
    "'http://[::1]:9/o/r/issues/7'"
)]
fn a_name_is_short_where_it_can_be_and_finds_the_issue_again(
    #[case] settings: &str,
    #[case] origin: &str,
    #[case] id: &str,
    #[case] name: &str,
) {
    let locator = locator(settings, origin);
    let issue = locator.resolve(id).unwrap();
    assert_eq!(locator.name(&issue), name);
    assert_eq!(locator.resolve(name.trim_matches('\'')).unwrap(), issue);
}

#[rstest]
#[case("work", "github.com", Some("github.com"))]
#[case("work", "ssh.github.com", Some("github.com"))]
#[case("git.example", "git.example", Some("git.example"))]
#[case("work", "work", None)]
#[case("github.com-work", "github.com-work", None)]
fn an_ssh_alias_is_never_a_server(
    #[case] name: &str,
    #[case] hostname: &str,
    #[case] site: Option<&str>,
) {
    let found = parse::ssh_target(name, &format!("user git\nhostname {hostname}\nport 22\n"));
    assert_eq!(found.as_ref().map(Site::host), site);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn whatever_resolves_has_a_name_that_is_one_shell_word(
        id in "https://(github\\.com|[a-c$;']{1,3})(/[a-z$ ;.é-]{1,2}){2,3}(/-)?/issues/[0-9]{1,2}",
    ) {
        let locator = locator("", HUB);
        if let Ok(issue) = locator.resolve(&id) {
            let words = shlex::split(&locator.name(&issue)).unwrap();
            prop_assert_eq!(words.len(), 1);
            prop_assert_eq!(locator.resolve(&words[0]).unwrap(), issue);
        }
    }
}

#[rstest]
#[case("github https://a.test/api/v3", HostRelation::Configured)]
#[case::a_service_names_no_host("github", HostRelation::Origin)]
#[case("", HostRelation::Origin)]
#[case("github https://b.test/api/v3", HostRelation::Other)]
#[case("github https://a.test:8443/api/v3", HostRelation::Other)]
fn only_api_url_vouches_for_origins_server(#[case] settings: &str, #[case] relation: HostRelation) {
    let api = "https://a.test/api/v3".parse().unwrap();
    assert_eq!(
        locator(settings, "https://a.test/o/r").relation(&api),
        relation
    );
}
