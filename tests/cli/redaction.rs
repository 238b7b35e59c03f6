//! Secrets and this machine's paths reach no file, tracker or output.

use rstest::rstest;
use serde_json::json;

use crate::support::{Backend, Rig, Sandbox};

const HASH: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const UUID: &str = "550e8400-e29b-41d4-a716-446655440000";

fn weak_key() -> String {
    format!("ghp_{}", "a".repeat(36))
}

#[track_caller]
fn assert_not_stored(sandbox: &Sandbox, secret: &str) {
    let files = sandbox.files(".git/ckpt-issue");
    assert!(!files.is_empty());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(
            !text.contains(secret) && !file.to_string_lossy().contains(secret),
            "{}",
            file.display()
        );
    }
}

#[rstest]
fn a_weak_key_is_masked_everywhere(
    #[values(Backend::Local, Backend::GitHub, Backend::GitLab)] backend: Backend,
) {
    let (rig, key) = (Rig::new(backend), weak_key());
    rig.repo.commit("a.txt", &format!("Use {key}"));
    let step = format!("Revoke {key} from {HASH}, request {UUID}");
    let args = [
        "--json",
        "save",
        &step,
        "--title",
        &key,
        "--summary",
        &key,
        "--export",
        "state.yaml",
    ];
    let saved = rig
        .repo
        .run(&args)
        .ok()
        .says("masked 4 secrets")
        .never_says(&key)
        .json();

    let checkpoint = rig.repo.checkpoint(&saved);
    assert_eq!(
        checkpoint["next"],
        json!([format!("Revoke REDACTED from {HASH}, request {UUID}")])
    );
    assert!(
        checkpoint["commits"][0]
            .as_str()
            .unwrap()
            .ends_with(" Use REDACTED")
    );
    assert!(!rig.comments(&saved).concat().contains(&key));
    assert!(!rig.repo.read("state.yaml").contains(&key));
    assert_not_stored(&rig.repo, &key);
    if backend != Backend::Local {
        let issue = rig.forge().project().issue(1);
        assert!(!issue.title.contains(&key) && !format!("{:?}", issue.body).contains(&key));
    }
}

#[rstest]
#[case::typed_declaration("const apiKey: string = \"§\"")]
#[case::dockerfile("ENV NPM_TOKEN §")]
#[case::xml("<password>§</password>")]
#[case::markdown("**API key**: `§`")]
fn a_secret_is_found_by_the_name_beside_it(#[case] template: &str) {
    let (sandbox, secret) = (Sandbox::new(), "q7Lm2Xv9Rt4Bn8Kd3Wf6");
    let saved = sandbox.save(&[&template.replace('§', secret)]);
    assert_eq!(
        sandbox.checkpoint(&saved)["next"],
        json!([template.replace('§', "REDACTED")])
    );
    assert_not_stored(&sandbox, secret);
}

#[rstest]
#[case::a_type("secret: SecretStr")]
#[case::a_reference("existingSecret: postgres-credentials")]
fn what_only_names_a_secret_stays_as_typed(#[case] step: &str) {
    let sandbox = Sandbox::new();
    let saved = sandbox.save(&[step]);
    assert_eq!(sandbox.checkpoint(&saved)["next"], json!([step]));
}

#[test]
fn the_outbox_and_a_dry_run_are_masked_too() {
    let (rig, key) = (Rig::new(Backend::GitHub), weak_key());
    rig.repo.write(&format!("{key}.txt"), "");
    rig.repo
        .run(&["--offline", "save", &key, "--dry-run"])
        .ok()
        .says("?? REDACTED.txt")
        .never_says(&key);
    assert_eq!(rig.repo.save(&["--offline", &key])["delivery"], "queued");
    assert_not_stored(&rig.repo, &key);
}

#[test]
fn variables_patterns_and_paths_come_from_the_surroundings() {
    let sandbox = Sandbox::new().with("DEPLOY_TOKEN", "opaque-value");
    sandbox.write(".ckpt-issue.toml", "redact.patterns = ['ACME-[0-9]+']");
    let (inside, home) = (sandbox.path("README.md"), sandbox.top().join("home/notes"));
    let step = format!(
        "opaque-value ACME-42 {} {}",
        inside.display(),
        home.display()
    );
    let saved = sandbox.save(&[&step]);
    let next = sandbox.checkpoint(&saved)["next"][0]
        .as_str()
        .unwrap()
        .replace('\\', "/");
    assert_eq!(next, "REDACTED REDACTED README.md ~/notes");
}

#[rstest]
#[case("timeout_seconds = 0\nredact.patterns = ['ACME-[0-9]+']")]
#[case("tracker = github\nredact.patterns = ['ACME-[0-9]+']")]
#[case("redact.patterns = ['(', 'ACME-[0-9]+']")]
fn a_broken_setting_lets_no_pattern_lapse(#[case] broken: &str) {
    let sandbox = Sandbox::new();
    sandbox.configure(broken);
    sandbox
        .run(&["save", "Rotate ACME-42"])
        .exits(2)
        .says("your notes are kept");
    sandbox.configure("redact.patterns = ['ACME-[0-9]+']");
    let saved = sandbox.save(&["--done", "mended the config"]);
    assert_eq!(
        sandbox.checkpoint(&saved)["next"],
        json!(["Rotate REDACTED"])
    );
    assert_not_stored(&sandbox, "ACME-42");
}
