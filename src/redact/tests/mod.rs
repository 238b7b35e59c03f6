//! What is masked, and what must stay as typed. Tokens are assembled here so that scanners stay
//! quiet.

mod corpus;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn redactor(patterns: &[&str], env: &[(&str, &str)]) -> Redactor {
    let patterns: Vec<_> = patterns.iter().map(|&p| p.to_owned()).collect();
    let env = env.iter().copied();
    let home = Path::new("/home/owner");
    Redactor::new(&patterns, env, Path::new("/home/owner/api"), Some(home))
}

/// Puts `secret` in the place of `§`, and expects that and nothing else to be masked.
#[track_caller]
fn assert_masks(template: &str, secret: &str) {
    let redactor = redactor(&[], &[]);
    let text = template.replace('§', secret);
    let redacted = redactor.mask(&text);
    assert_eq!(redacted.text, template.replace('§', MASK), "in {text}");
    assert_eq!(redacted.secrets, 1, "in {text}");
    assert_eq!(redactor.find_secrets(&redacted.text), [], "in {text}");
}

#[test]
fn vendor_tokens_are_masked_whatever_their_entropy() {
    let prefixes =
        "ghp_ github_pat_ glpat- sk-ant-api03- sk-proj- sk- AKIA AIza xoxb- sk_live_ hf_ npm_";
    for prefix in prefixes.split(' ') {
        for template in ["§", "use §.", "`§`", "鍵は§です", "a\\n§", "k%3D§&x"] {
            assert_masks(template, &format!("{prefix}{}", "A".repeat(36)));
        }
    }
}

#[test]
fn web_tokens_and_private_keys_are_masked_whole() {
    let part = format!("eyJ{}", "hbGci0".repeat(3));
    assert_masks("got §.", &format!("{part}.{part}.c2ln-_x"));
    let label = ["RSA PRIVATE", "KEY-----"].join(" ");
    let body = "MIIEow+/".repeat(8);
    let key = format!("-----BEGIN {label}\n{body}\nQQ==\n-----END {label}");
    assert_masks("before\n§\nafter", &key);
    assert_masks("{\"pem\": \"§\\n\"}", &key.replace('\n', "\\n"));
    assert_masks(
        "§\nand so on",
        &format!("-----BEGIN {label}\n{body}\n{body}"),
    );
}

#[test]
fn passwords_are_masked_in_every_syntax() {
    for template in [
        "postgres://app:§@db:5432/app",
        "redis://:§@cache",
        "DB_PASSWORD=§ make test",
        "export PGPASSWORD='§'",
        "db:\n  password: §\n  port: 5432",
        "password: |\n  §\n",
        r#"{"user":"app","password":"§","port":1}"#,
        r#"{\"clientSecret\": \"§\"}"#,
        "connect(password=\"§\")",
        "Server=db;Pwd=§;Port=1",
        "https://host/login?password=§&next=1",
        "psql --password § --host db",
        "psql --password=§",
        "curl -s -u owner:§ https://host",
        "mysql -u root -p§ app",
    ] {
        for secret in ["swordfish", "hunter2!x", "Tr0ub4dor@3"] {
            assert_masks(template, secret);
        }
    }
    assert_masks("postgres://app:§@db/app", "pa/ss#1");
    assert_masks("password = \"§\"", "correct horse battery");
    assert_masks("log in with password: §, then wait", "hunter22");
}

#[test]
fn tokens_are_masked_by_their_names() {
    for template in [
        "curl -H 'Authorization: Bearer §' https://host",
        "authorization: token §",
        r#"{"Authorization": "Basic §"}"#,
        "send Bearer § along",
        "PRIVATE-TOKEN: §",
        "X-Api-Key: §",
        "Cookie: session=§",
        "aws_secret_access_key = §",
        "STRIPE_KEY=§",
        "the apiKey: `§`",
        "deploy --token § now",
        "https://§@host/o/r.git",
        "https://x-access-token:§@host/o/r.git",
    ] {
        assert_masks(template, &"9f8e7d6c5b".repeat(4));
    }
}

#[test]
fn talk_about_secrets_stays_byte_for_byte() {
    let redactor = redactor(&[], &[]);
    for text in [
        "9c1e2ab 4b825dc642cb6eb9a060e54bf8d69288fbee4904 550e8400-e29b-41d4-a716-446655440000",
        "token = parse_token(x)",
        "token = b64decode(raw)",
        "password = base64.b16encode(raw[8:]); authorization = base64.decodebytes(header)",
        "dot2_token: node.dot2_token,",
        "Redis for tokens: expiry comes free",
        "password: required",
        "max_tokens=4096 MAX_TOKENS=4096 token_count: 123456789012",
        "Hash the password: argon2id is memory-hard",
        "JWT secret: 256-bit, from the vault",
        "Refresh token: src/auth/v2.py:42",
        "Reset password: finished",
        "password: String,\ntoken: Option<String>,\nsecret: &[u8; 32],",
        "login(user=user, password=password, token=self.token)",
        "if password == other { Token::Ident2345678 }",
        "API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=<secret> PASSWORD=**** GH_TOKEN=$(gh auth token)",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "password = os.environ[\"DB_PASSWORD\"]",
        "print(\"password:\", name, \"x\")",
        "Authorization: Bearer <token>, and Authorization: basic checks only",
        "the --password flag is ignored, and --token takes a value",
        "http://localhost:3000/@owner git@host:o/r.git ssh://git@host:22/o/r",
        "postgres://app:${PASSWORD}@db",
        "task-0123456789abcdefghijklmn sk-learn-pipeline-for-the-new-model npm_config_registry",
        "PRIVATE_KEY=./keys/dev1.pem mysql -p app",
        "a file that starts with -----BEGIN PRIVATE KEY----- is PKCS 8",
        "password: 必須です",
        "let password = entry1\n    .get_password()",
        "// Treat the secret as opaque.\n#[cfg(target_os = \"linux\")]",
        "req.Header.Set(\"Authorization\", \"Bearer \"+accessToken)",
        "--- PASS: TestParse/#00 (0.01s)\nall tests pass (67.714s)",
    ] {
        let redacted = redactor.mask(text);
        assert_eq!(redacted.text, text);
        assert!(matches!(redacted.text, Cow::Borrowed(_)));
    }
}

#[test]
fn values_of_secret_variables_are_masked_anywhere() {
    let env = [
        ("DEPLOY_TOKEN", "opaque-value"),
        ("GITEA_TOKEN_WORK", "0a1b2c3d4e"),
        ("DB_PASSWORD", "postgres"),
        ("TOKEN_FILE", "tokens2026"),
        ("PWD", "/srv/checkout"),
        ("GIT_CONFIG_KEY_0", "safe.directory"),
    ];
    let text = "xopaque-value 0a1b2c3d4e postgres tokens2026 /srv/checkout safe.directory";
    assert_eq!(
        redactor(&[], &env).mask(text).text,
        "xREDACTED REDACTED postgres tokens2026 /srv/checkout safe.directory"
    );
}

#[test]
fn patterns_never_fire_on_a_mask_or_on_nothing() {
    let redactor = redactor(&["[A-Z]{4,}", "z*"], &[]);
    let redacted = redactor.mask("ACME and REDACTED");
    assert_eq!(
        (&*redacted.text, redacted.secrets),
        ("REDACTED and REDACTED", 1)
    );
}

#[test]
fn a_broken_pattern_is_not_quoted() {
    let built = Redactor::new(&["hunter2(".to_owned()], [], Path::new("/"), None);
    assert_eq!(
        built.check().err().unwrap().message,
        "an entry of `redact.patterns` is not a regular expression: unclosed group"
    );
}

#[test]
fn findings_give_the_kind_and_the_line() {
    let text = format!("one\nTOKEN=ghp_{}\n\nDB_PASS=abc", "a".repeat(36));
    let found = redactor(&[], &[]).find_secrets(&text);
    let found: Vec<_> = found.iter().map(|s| (s.kind, s.line)).collect();
    assert_eq!(found, [("GitHub token", 2), ("password", 4)]);
}

#[test]
fn paths_lose_the_folders_of_this_machine() {
    let text = "/home/owner/api/src/a.rs:3 in /home/owner/api. /home/owner/api-old /home/owner \
        /home/owners /mnt/home/owner/x";
    let redacted = redactor(&[], &[]).mask(text);
    assert_eq!(
        (&*redacted.text, redacted.secrets),
        (
            "src/a.rs:3 in .. ~/api-old ~ /home/owners /mnt/home/owner/x",
            0
        )
    );
    let at_root = Redactor::new(&[], [], Path::new("/"), Some(Path::new("/")));
    assert_eq!(at_root.mask(text).text, text);
    let windows = Redactor::new(&[], [], Path::new(r"C:\src\api"), None);
    assert_eq!(
        windows.mask(r"C:\src\api\a.rs C:/src/api/b.rs").text,
        "a.rs b.rs"
    );
}

/// Quadratic work on any of these would not end.
#[test]
fn long_runs_of_near_misses_are_scanned_to_the_end() {
    let redactor = redactor(&[], &[]);
    let units = "token=|token:a(|a://b:|eyJ-|sk-|--|curl |token=\"|Cookie:a=|authorization:|\
        -----BEGIN |password is |<password>|\"token\",|token=a(b(|login(|a:@tcp(|--password-stdin";
    for unit in units.split('|') {
        let text = unit.repeat((1 << 17) / unit.len()) + "\n\nDB_PASSWORD=swordfish";
        assert!(redactor.mask(&text).text.ends_with("=REDACTED"), "{unit}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn redacting_twice_changes_nothing(pieces in prop::collection::vec(prop::sample::select(vec![
        "password", "TOKEN", "--secret", "=", ":", " ", "\n", "\"", "'", "`", "\\", "é", "次", "@",
        "://", "/", ".", "hunter22", "ghp_", "0123456789abcdef", "Authorization: ", "Bearer ",
        "Cookie: a=", "REDACTED", "/home/owner", "/api", "curl -u ", "|", "eyJ", "(", "$",
        " is ", "key", ": str = ", "<", ">", "</", "value", ",", ")", "ENV ", "\n|-|\n", "${", "**",
    ]), 0..16)) {
        let (redactor, text) = (redactor(&[], &[]), pieces.concat());
        let once = redactor.mask(&text).text;
        let twice = redactor.mask(&once);
        prop_assert_eq!((&twice.text, twice.secrets), (&once, 0));
    }
}
