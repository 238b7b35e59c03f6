//! Finds the names that promise a secret: `DB_PASSWORD`, `apiKey`, `--token`, "access key".
//!
//! The last word decides, so `db_password` is such a name and `password_file` is not. The word
//! before it can strengthen the promise (`api_key`) or withdraw it (`public_key`).

use super::prefix_length;
use super::words::{self, listed, without};

/// What a name says about its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameClass {
    /// Chosen by a person, so it may be short, or a plain word.
    Password,
    /// A password, or something harmless: `secret` often names one, and `pass` may count tests.
    MaybePassword,
    /// Made by a machine, so it is long.
    Token,
    /// A token, or something harmless: most things called `key` are keys of a map.
    MaybeToken,
    Authorization,
    Cookie,
}

/// A name that promises a secret, and the text on each side of it.
#[derive(Clone, Copy)]
pub struct SecretName<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
    pub class: NameClass,
}

/// Last words that count even at the end of a longer word, as in `PGPASSWORD`.
const ENDINGS: &[(&str, NameClass)] = &[
    ("password", NameClass::Password),
    ("passwd", NameClass::Password),
    ("passwort", NameClass::Password),
    ("passphrase", NameClass::Password),
    ("passcode", NameClass::Password),
    ("secret", NameClass::MaybePassword),
    ("token", NameClass::Token),
    ("apikey", NameClass::Token),
    ("authorization", NameClass::Authorization),
    ("cookie", NameClass::Cookie),
];

/// Last words that count alone, or joined to one of `OWNERS`: `dbpass` does, `bypass` does not.
const SHORT_WORDS: &[(&str, NameClass)] = &[
    ("pass", NameClass::MaybePassword),
    ("pwd", NameClass::Password),
    ("pw", NameClass::MaybePassword),
    ("psk", NameClass::Password),
    ("key", NameClass::MaybeToken),
    ("auth", NameClass::Token),
    ("bearer", NameClass::Token),
    ("credential", NameClass::MaybePassword),
    ("credentials", NameClass::MaybePassword),
    ("creds", NameClass::MaybePassword),
    ("pat", NameClass::MaybeToken),
    ("jwt", NameClass::MaybeToken),
    ("pepper", NameClass::MaybeToken),
    ("salt", NameClass::MaybeToken),
];

/// Words that say what a secret opens, which removes the doubt about `key`, `pass` and `secret`.
const OWNERS: &str = "access account admin aes api app application auth bind client consumer \
    cookie database db deploy encryption ftp hmac jwt key ldap licence license mail master mysql \
    oauth private proxy redis require root secret service shared signing smtp ssh store \
    subscription user webhook";

/// Last words, and the words before them that withdraw the promise.
const HARMLESS: &[(&str, &str)] = &[
    (
        "key",
        "cache foreign idempotency lookup partition pub public publishable routing row sort",
    ),
    ("token", "bos cancellation continuation eos next pad page"),
    ("secret", "existing pull"),
    ("pass", "compute first last render second single"),
];

/// Words that only say which copy of the secret it is, as in `API_KEY_PROD`.
const VARIANTS: &str = "b base bytes data dev hex live local new old plain prod production raw \
    staging str string test v value";

/// Returns the names in `text`, in order.
pub fn find(text: &str) -> impl Iterator<Item = SecretName<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let start = end + text[end..].find(words::is_in_name)?;
            end = start + prefix_length(&text[start..], words::is_in_name);
            let (before, name) = (&text[..start], text[start..end].trim_end_matches('.'));
            let after = &text[start + name.len()..];
            // `go test` prints this before each test.
            if name == "PASS" && after.starts_with(':') {
                continue;
            }
            let class = classify_after(before, name)
                .or(is_qualified_variable(name).then_some(NameClass::MaybeToken));
            if let Some(class) = class {
                return Some(SecretName {
                    before,
                    text: name,
                    after,
                    class,
                });
            }
        }
    })
}

/// Returns what `name` says about its value, if it promises a secret.
pub fn classify(name: &str) -> Option<NameClass> {
    classify_after("", name)
}

/// The same, for a name that may have begun in `before`, as "API key" does.
fn classify_after(before: &str, name: &str) -> Option<NameClass> {
    // Gradle and Java join a property's name to its flag.
    let property = name.strip_prefix("-P").or(name.strip_prefix("-D"));
    let (rest, word) = deciding_word(
        property
            .filter(|name| name.starts_with(char::is_lowercase))
            .unwrap_or(name),
    )?;
    let Some(class) = class_of(word) else {
        return is_url_signature(before, name).then_some(NameClass::Token);
    };
    let previous = match before.strip_suffix(' ') {
        Some(sentence) if rest.is_empty() => {
            &sentence[sentence.trim_end_matches(char::is_alphabetic).len()..]
        }
        _ => words::from_end(rest).next().unwrap_or_default(),
    };
    let withdraws = |&(last, words)| word.eq_ignore_ascii_case(last) && listed(words, previous);
    // In a sentence, "the existing secret" and "the next token" are still secrets.
    if (!rest.is_empty() || class == NameClass::MaybeToken) && HARMLESS.iter().any(withdraws) {
        return None;
    }
    let is_variable = !rest.is_empty() && words::is_all_caps(name);
    let is_owned = listed(OWNERS, previous);
    Some(match class {
        NameClass::MaybePassword if is_owned || is_variable => NameClass::Password,
        NameClass::MaybeToken if is_owned => NameClass::Token,
        _ => class,
    })
}

/// Splits `name` before its last word that is neither a number nor one of `VARIANTS`.
fn deciding_word(name: &str) -> Option<(&str, &str)> {
    let (mut rest, mut word) = words::split_last(name)?;
    while !rest.is_empty() && (word.starts_with(char::is_numeric) || listed(VARIANTS, word)) {
        (rest, word) = words::split_last(rest)?;
    }
    Some((rest, word))
}

fn class_of(word: &str) -> Option<NameClass> {
    let long = ENDINGS.iter().find(|(end, _)| without(word, end).is_some());
    if let Some(&(_, class)) = long {
        return Some(class);
    }
    SHORT_WORDS
        .iter()
        .find_map(|&(end, class)| match without(word, end)? {
            "" => Some(class),
            owner if !listed(OWNERS, owner) => None,
            _ if class == NameClass::MaybePassword => Some(NameClass::Password),
            _ => Some(NameClass::Token),
        })
}

/// Whether `name` says what the secret is for after saying what it is, as `API_KEY_BILLING` does.
fn is_qualified_variable(name: &str) -> bool {
    ["API_KEY_", "TOKEN_", "SECRET_", "PASSWORD_"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Whether `name` is the parameter that makes a signed URL work.
fn is_url_signature(before: &str, name: &str) -> bool {
    before.ends_with(['?', '&']) && listed("sig Signature X-Amz-Signature X-Goog-Signature", name)
}

/// Whether `word` is one that makes a name promise a secret.
pub fn is_secret_word(word: &str) -> bool {
    class_of(word).is_some() || without(word, "s").and_then(class_of).is_some()
}
