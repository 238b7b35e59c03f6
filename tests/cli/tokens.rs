//! Where a token comes from, and where it may go.

use rstest::rstest;
use serde_json::json;
use test_forge::{Forge, OWNER, TEAMMATE, Visibility};

use crate::support::Backend::{self, GitHub, GitLab};
use crate::support::Rig;

fn saw_a_token(forge: &Forge) -> bool {
    let requests = forge.requests();
    requests.iter().any(|r| r.header("authorization").is_some())
}

#[rstest]
fn a_token_is_neither_printed_nor_stored(#[values(GitHub, GitLab)] backend: Backend) {
    let rig = Rig::new(backend);
    let token = rig.forge().token(OWNER);
    rig.repo
        .run(&["-v", "save", "one"])
        .ok()
        .says("POST http")
        .never_says(&token);
    rig.repo
        .run(&["-v", "auth", "status"])
        .ok()
        .says("owner")
        .never_says(&token);
    for file in rig.repo.files(rig.repo.top()) {
        let content = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).into_owned();
        assert!(!content.contains(&token), "{}", file.display());
    }
}

#[cfg(unix)]
#[rstest]
#[case(GitHub, "gh", "GH_ENTERPRISE_TOKEN")]
#[case(GitLab, "glab", "GITLAB_TOKEN")]
fn a_url_on_another_server_gets_no_token(
    #[case] backend: Backend,
    #[case] program: &str,
    #[case] variable: &str,
) {
    let rig = Rig::new(backend);
    let other = Forge::start(rig.forge().kind());
    let mut repo = rig
        .repo
        .with_program(program, &format!("echo \"${variable}\""));
    for name in [variable, "GH_TOKEN", "GITHUB_TOKEN"] {
        repo = repo.with(name, &rig.forge().token(OWNER));
    }
    repo.run(&["recall", &other.issue_url(1)])
        .exits(4)
        .says("no token for");
    assert!(!other.requests().is_empty() && !saw_a_token(&other));
}

#[cfg(unix)]
#[rstest]
#[case(GitHub, "gh", "auth token --hostname")]
#[case(GitLab, "glab", "config get token --host")]
fn the_services_own_program_is_the_last_source(
    #[case] backend: Backend,
    #[case] program: &str,
    #[case] arguments: &str,
) {
    let rig = Rig::new(backend);
    let (port, token) = (rig.forge().port(), rig.forge().token(TEAMMATE));
    let script = format!("[ \"$*\" = '{arguments} 127.0.0.1:{port}' ] && echo {token}");
    let repo = rig.repo.with_program(program, &script);
    let status = |source, account| json!({ "host": rig.forge().url(), "source": source, "account": account });

    assert_eq!(
        repo.json(&["auth", "status"]),
        status("CKPT_ISSUE_TOKEN", OWNER)
    );
    let blank = repo.with("CKPT_ISSUE_TOKEN", " ");
    assert_eq!(blank.json(&["auth", "status"]), status(program, TEAMMATE));
}

/// Returns a `glab` that has `token` under no host, as after `glab config set -g token`.
#[cfg(unix)]
fn glab_with_hostless(token: &str, default_host: &str) -> String {
    format!(
        "case \"$*\" in 'config get host') echo {default_host} ;; 'config get token'*) echo {token} ;; esac"
    )
}

#[cfg(unix)]
#[test]
fn a_token_that_glab_stores_under_no_host_goes_only_to_its_default_host() {
    let (rig, other) = (Rig::new(GitLab), Forge::gitlab());
    let home = format!("127.0.0.1:{}", rig.forge().port());
    let glab = glab_with_hostless(&rig.forge().token(OWNER), &home);
    let repo = rig
        .repo
        .without("CKPT_ISSUE_TOKEN")
        .with_program("glab", &glab);

    let recall = repo.run(&["recall", &other.issue_url(1)]).exits(4);

    assert!(!other.requests().is_empty() && !saw_a_token(&other));
    recall.says("stored under no host");
    assert_eq!(repo.save(&["one"])["delivery"], "posted");
}

#[cfg(unix)]
#[test]
fn glab_refreshes_a_token_that_has_expired() {
    let rig = Rig::new(GitLab);
    let (port, fresh) = (rig.forge().port(), rig.forge().token(OWNER));
    rig.repo.write("../token", "expired");
    let glab = format!(
        "case \"$*\" in
           'config get token --host 127.0.0.1:{port}') cat ../token ;;
           'auth status --hostname 127.0.0.1:{port}') echo {fresh} > ../token; echo once >> ../refreshed ;;
         esac"
    );
    let repo = rig
        .repo
        .without("CKPT_ISSUE_TOKEN")
        .with_program("glab", &glab);

    for step in ["one", "two"] {
        assert_eq!(repo.save(&[step])["delivery"], "posted");
    }
    assert_eq!(repo.read("../refreshed"), "once\n");

    rig.forge().revoke(&fresh);
    repo.run(&["save", "three"])
        .exits(4)
        .says("glab auth login");
}

#[rstest]
#[case("gitea", "GITEA_TOKEN", "GITEA_SERVER_URL")]
#[case("gitlab", "GITLAB_TOKEN", "GITLAB_HOST")]
#[case("github", "GH_TOKEN", "GITHUB_API_URL")]
fn a_variable_for_another_host_is_named_with_the_reason(
    #[case] tracker: &str,
    #[case] variable: &str,
    #[case] host_variable: &str,
) {
    let rig = Rig::new(GitHub);
    let repo = rig.repo.before_init().without("CKPT_ISSUE_TOKEN");
    let repo = repo
        .with("CKPT_ISSUE_TRACKER", tracker)
        .with(variable, "made-up-value");
    repo.run(&["auth", "status"])
        .exits(4)
        .says(&format!("{variable} was passed over"))
        .says(host_variable)
        .never_says("made-up-value");
}

#[test]
fn gitlab_shows_no_notes_without_a_token() {
    let rig = Rig::new(GitLab);
    rig.repo.save(&["one"]);
    rig.forge().project().set_visibility(Visibility::Public);
    let anonymous = rig.elsewhere().without("CKPT_ISSUE_TOKEN");
    anonymous
        .run(&["recall", "1"])
        .exits(4)
        .says("there is no token");
}

#[cfg(unix)]
#[test]
fn a_gh_that_never_answers_times_out_and_is_not_asked_needlessly() {
    let rig = Rig::new(GitHub);
    let repo = rig.repo.with_program("gh", "touch ../called; sleep 600");
    assert_eq!(repo.save(&["one"])["delivery"], "posted");
    assert!(!repo.path("../called").exists());

    let bare = repo.without("CKPT_ISSUE_TOKEN");
    bare.run(&["save", "two"])
        .exits(4)
        .says("`gh` did not finish in time");
    assert!(repo.path("../called").exists());
    repo.run(&["sync"]).ok();
    assert_eq!(rig.forge().project().comments(1).len(), 2);
}

#[test]
fn a_token_with_a_line_break_is_refused_unsent() {
    let rig = Rig::new(GitHub);
    let repo = rig.repo.with("CKPT_ISSUE_TOKEN", "first-half\nsecond-half");
    repo.run(&["auth", "status"])
        .exits(4)
        .says("stray characters")
        .never_says("-half");
    assert_eq!(rig.forge().requests().len(), 0);
}

#[test]
fn login_stores_no_token_that_is_empty_or_refused() {
    let rig = Rig::new(GitHub);
    let login = ["auth", "login"];
    rig.repo
        .run_with_stdin(&login, "x")
        .exits(2)
        .says("`keyring` setting is off");

    let repo = rig.repo.with("CKPT_ISSUE_KEYRING", "1");
    repo.run_with_stdin(&login, "\n")
        .exits(2)
        .says("no token was given");
    repo.run_with_stdin(&login, "wrong")
        .exits(4)
        .says("refused the token");
}

#[cfg(target_os = "linux")]
#[test]
fn a_stuck_keyring_is_passed_over_and_named() {
    let rig = Rig::new(GitHub);
    let socket = rig.repo.top().join("bus");
    let _never_answers = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let address = format!("unix:path={}", socket.display());
    let repo = rig
        .repo
        .without("CKPT_ISSUE_TOKEN")
        .with("CKPT_ISSUE_KEYRING", "1");
    let repo = repo.with("DBUS_SESSION_BUS_ADDRESS", &address);

    let none = repo.with_program("gh", "exit 1").run(&["auth", "status"]);
    none.exits(4)
        .says("the system keyring did not answer in time");
    let gh = repo.with_program("gh", &format!("echo {}", rig.forge().token(OWNER)));
    assert_eq!(gh.save(&["one"])["delivery"], "posted");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs `script`; .ci/suites/disk runs it"]
fn terminal_waits_for_a_keyring_that_asks_and_still_has_time_to_post() {
    let rig = Rig::new(GitHub);
    let socket = rig.repo.top().join("bus");
    let bus = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    // It keeps silent for longer than the whole save may take, then hangs up.
    std::thread::spawn(move || {
        let _caller = bus.accept().unwrap();
        drop(bus);
        std::thread::sleep(std::time::Duration::from_secs(7));
    });
    let repo = rig
        .repo
        .without("CKPT_ISSUE_TOKEN")
        .with("CKPT_ISSUE_KEYRING", "1")
        .with("CKPT_ISSUE_TIMEOUT_SECONDS", "5")
        .with(
            "DBUS_SESSION_BUS_ADDRESS",
            &format!("unix:path={}", socket.display()),
        )
        .with_program("gh", &format!("echo {}", rig.forge().token(OWNER)));

    repo.on_terminal("--json save one")
        .ok()
        .says("waiting for the system keyring")
        .says(r#""delivery": "posted""#);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the Secret Service of .ci/suites/keyring"]
fn a_real_keyring_holds_the_token_from_login_to_logout() {
    let rig = Rig::new(GitHub);
    let bus = std::env::var("CKPT_TEST_BUS").expect("the suite names its own bus");
    let repo = rig
        .repo
        .without("CKPT_ISSUE_TOKEN")
        .with("CKPT_ISSUE_KEYRING", "1");
    let repo = repo
        .with("DBUS_SESSION_BUS_ADDRESS", &bus)
        .with_program("gh", "exit 1");
    let token = rig.forge().token(OWNER);

    let stored = repo.run_with_stdin(&["auth", "login"], format!("{token}\r\n"));
    stored.ok().says("Token stored").never_says(&token);
    assert_eq!(repo.json(&["auth", "status"])["source"], "keyring");
    assert_eq!(repo.save(&["one"])["delivery"], "posted");

    let other = Forge::github();
    repo.run(&["recall", &other.issue_url(1)]).exits(4);
    assert!(!saw_a_token(&other));

    assert_eq!(repo.json(&["auth", "logout"])["removed"], true);
    assert_eq!(repo.json(&["auth", "logout"])["removed"], false);
    repo.run(&["auth", "status"]).exits(4).says("auth login");
}
