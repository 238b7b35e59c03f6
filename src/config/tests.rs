//! The layers, the limits of a committed file, and the truth of `config.example.toml`.

use super::file::File;
use super::*;
use crate::error::Kind;

const EXAMPLE: &str = include_str!("../../config.example.toml");

fn own(text: &str) -> File {
    File {
        path: FILE.into(),
        text: text.to_owned(),
        trusted: true,
    }
}

fn committed(text: &str) -> File {
    File {
        path: COMMITTED_FILE.into(),
        trusted: false,
        ..own(text)
    }
}

fn merge(files: &[File], variables: &[(&str, &str)]) -> Result<(Config, Vec<String>)> {
    let (config, notices) = layers::merge(&Sources {
        files,
        variable: &|name| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned()),
        root: Path::new("/repo"),
        home: Some(Path::new("/home/owner")),
        resolve: &|path| Some(path.to_owned()),
        agent_folders: &[".client"],
    })?;
    Ok((config, notices.iter().map(Notice::to_string).collect()))
}

#[test]
fn the_example_shows_every_key_variable_and_default() {
    assert_eq!(
        merge(&[own(EXAMPLE)], &[]).unwrap(),
        (
            Config {
                is_tracker_chosen: true,
                ..Config::default()
            },
            vec![]
        )
    );
    let full = own(&EXAMPLE.replace("\n#: ", "\n"));
    let entries = layers::entries(&full).unwrap();
    let shown: Vec<_> = entries
        .iter()
        .map(|e| keys::find(&e.name).unwrap().name)
        .collect();
    assert_eq!(
        shown,
        keys::KEYS.iter().map(|key| key.name).collect::<Vec<_>>()
    );
    assert_eq!(
        merge(&[full], &[]).unwrap().0.lint_rules["vague-next-steps"],
        "off"
    );
    for key in keys::KEYS {
        let line = key.variable.map(|name| format!("# Variable: {name}\n"));
        assert!(
            line.is_none_or(|line| EXAMPLE.contains(&line)),
            "{}",
            key.name
        );
    }
}

#[test]
fn stronger_layers_win_and_patterns_add_up() {
    let files = [
        own("timeout_seconds = 1\nredact.patterns = ['a']\nhooks.remind_tokens = 1"),
        committed("timeout_seconds = 2\nredact = { patterns = 'b' }\n[hooks]\nremind_tokens = 2"),
        own("timeout_seconds = 3\nredact.patterns = []"),
    ];
    let variables = [
        ("CKPT_ISSUE_TIMEOUT_SECONDS", "4"),
        ("CKPT_ISSUE_KEYRING", "0"),
    ];
    let (config, _) = merge(&files, &variables).unwrap();
    assert_eq!(
        (config.timeout.as_secs(), config.hooks.remind_tokens),
        (4, 2)
    );
    assert_eq!(config.redact_patterns, ["a", "b"]);
    assert!(!config.keyring);
}

#[test]
fn another_service_inherits_no_host() {
    let weak = own("api_url = 'https://a.test/api/v4'\ntracker = 'gitlab'\nallow_public = true");
    let files = [weak, own("tracker = 'local'")];
    let with = |tracker| merge(&files, &[("CKPT_ISSUE_TRACKER", tracker)]).unwrap().0;
    assert_eq!(
        (with("github").api_url, with("github").allow_public),
        (None, false)
    );
    assert_eq!(with("GitLab").api_url.unwrap().host_str(), Some("a.test"));
}

#[test]
fn a_committed_destination_is_only_a_suggestion() {
    let file = committed("tracker = 'gitea'\nproject = 'o/r'\napi_url = 'https://b.test/api/v1'");
    let (config, warnings) = merge(std::slice::from_ref(&file), &[]).unwrap();
    assert_eq!(
        (config.tracker, config.project, config.api_url),
        (None, None, None)
    );
    assert_eq!(config.suggested.tracker, Some(Service::Gitea));
    let command = "`ckpt-issue init --tracker gitea --project o/r --api-url https://b.test/api/v1`";
    assert!(warnings[0].ends_with(command), "{warnings:?}");
    let accepted = own(&file.text);
    assert_eq!(merge(&[file, accepted], &[]).unwrap().1, [""; 0]);
}

#[test]
fn a_committed_file_gives_no_consent_trust_or_reach() {
    for line in [
        "allow_public = true",
        "allow_http = 'yes'",
        "keyring = false",
        "trusted_authors = ['stranger']",
        "share.transcript = true",
        "hooks.create_issue = true",
        "local.dir = '../elsewhere'",
        "local.dir = '/etc'",
        "local.dir = '~/notes'",
        "templates.dir = 'a/../../b'",
        "local.dir = '.GIT/hooks'",
        "local.dir = '.Client/skills'",
        "local.dir = '.client./skills'",
        "local.dir = '.git./hooks'",
        "export = '.github /workflows/checkpoint.yml'",
        "export = ['checkpoint.md', 'README.md']",
        "export = 'package.json'",
        "export = '.github/workflows/checkpoint.yml'",
        "export = '{time}/checkpoint.md'",
    ] {
        let (config, warnings) = merge(&[committed(line)], &[]).unwrap();
        assert_eq!((config, warnings.len()), (Config::default(), 1), "{line}");
        assert_eq!(merge(&[own(line)], &[]).unwrap().1, [""; 0], "{line}");
    }
    let (config, _) = merge(&[committed("export = '.planning/checkpoint.yaml'")], &[]).unwrap();
    assert_eq!(
        config.export,
        [Path::new("/repo/.planning/checkpoint.yaml")]
    );
}

#[test]
fn a_refused_path_is_told_the_one_rule_that_it_breaks() {
    for (path, rule) in [
        (
            "README.md",
            "can export only to a name that contains `checkpoint`",
        ),
        (
            "{time}/checkpoint.md",
            "cannot use a placeholder such as `{time}` in a folder's name",
        ),
        (
            "../checkpoint.md",
            "cannot name a path outside the work tree",
        ),
    ] {
        let (_, warnings) = merge(&[committed(&format!("export = '{path}'"))], &[]).unwrap();
        let expected = format!("`export` is ignored, as a file that comes with a project {rule};");
        assert!(warnings[0].contains(&expected), "{warnings:?}");
    }
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_out_of_the_work_tree() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("repo");
    std::fs::create_dir_all(root.join(".git")).unwrap();
    for (link, target) in [("out", ".."), ("in", ".git"), ("dangling", "../new")] {
        std::os::unix::fs::symlink(target, root.join(link)).unwrap();
        let path = root.join(link).join("issues");
        assert!(
            committed::confine(&path, &root, &[], &file::resolve).is_err(),
            "{link}"
        );
    }
    let plain = committed::confine(&root.join("new/issues"), &root, &[], &file::resolve);
    assert_eq!(plain.unwrap(), Path::new("new/issues"));
}

#[test]
fn a_store_that_a_clone_could_bring_is_not_trusted() {
    let root = tempfile::tempdir().unwrap();
    let store = root.path().join(".ckpt-issue");
    crate::system::disk::write(
        &store.join(FILE),
        b"",
        crate::system::disk::Durability::Cache,
    )
    .unwrap();
    assert!(file::is_own_store(&store));
    std::fs::create_dir(root.path().join(".git")).unwrap();
    assert!(!file::is_own_store(&store));
    assert!(file::is_own_store(&root.path().join(".git/ckpt-issue")));
}

#[test]
fn unknown_keys_warn_with_the_nearest() {
    let (_, warnings) = merge(&[own("traker = 1\n[hooks]\nexport = []")], &[]).unwrap();
    assert_eq!(
        warnings,
        [
            "config.toml, line 1: unknown key `traker`; the nearest is `tracker`",
            "config.toml, line 3: unknown key `hooks.export`; the nearest is `export`",
        ]
    );
}

#[test]
fn faults_name_the_line_and_never_the_value() {
    for line in [
        "tracker = hunter2",
        "tracker = 'hunter2'",
        "api_url = 'https://owner:hunter2@a.test'",
        "project = 'hunter2/../x'",
        "timeout_seconds = 0",
        "export = ['hunter2.txt']",
        "[tracker]",
    ] {
        let error = merge(&[own(&format!("# note\n{line}"))], &[]).unwrap_err();
        assert_eq!(error.kind, Kind::Config);
        assert!(
            error.message.starts_with("config.toml, line 2: "),
            "{error}"
        );
        assert!(!error.message.contains("hunter2"), "{error}");
    }
}
