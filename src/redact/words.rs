//! Judges names and values: which names promise a secret, and which values are only talk.

use super::run;

/// What a name says about its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameClass {
    /// Chosen by a person, so it may be short, or a plain word.
    Password,
    /// Made by a machine, so it is long.
    Token,
}

const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "secret"];
const KEY_QUALIFIERS: &str = "access account admin api app auth client deploy encryption hmac \
    jwt license master private secret service session signing subscription";

/// Words that follow `password:` in notes, schemas and type annotations.
const VOCABULARY: &str = "above absent aes256 again any argon2 argon2i argon2id argument base64 \
    bcrypt below blank bool boolean broken bytes changed correct default disabled done ed25519 \
    empty enabled encrypted env error example expired failed false field fixed flag hash hashed \
    header hidden incorrect inherit input int invalid keychain keyring mandatory masked missing \
    needed never nil no none null number oauth2 off ok omitted on option optional options pbkdf2 pending \
    plaintext prompt redacted removed required reset rotated same scrypt set sha256 sha512 stdin \
    str string tbd text todo true unchanged undefined unknown unset updated valid value varchar \
    vault works wrong yes";

const EXTENSIONS: &str = "c cpp crt cs env go h java js json jsx key kt md pem php py rb rs sh \
    sql swift toml ts tsx txt yaml yml";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item.eq_ignore_ascii_case(word))
}

/// Classes a name by how it ends: `db_password` holds one, and `password_file` does not.
pub fn classify(name: &str) -> Option<NameClass> {
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let name = without(name, "_base").unwrap_or(name);
    let is_joint = |c| "_-.".contains(c);
    let ends_in_word = |word| without(name, word).is_some_and(|rest| rest.ends_with('_'));
    let qualified = |rest: &str| {
        let rest = rest.trim_end_matches(is_joint);
        KEY_QUALIFIERS
            .split(' ')
            .any(|q| without(rest, q).is_some())
    };
    if PASSWORD_ENDINGS.iter().any(|e| without(name, e).is_some())
        || ["pass", "pwd", "pw"].into_iter().any(ends_in_word)
        || matches!(name, "Pwd" | "pwd")
    {
        Some(NameClass::Password)
    } else if without(name, "token").is_some()
        || without(name, "key").is_some_and(qualified)
        || name.ends_with("_KEY")
        || ["auth", "pat", "credentials"].into_iter().any(ends_in_word)
        || matches!(name, "sig" | "X-Amz-Signature")
    {
        Some(NameClass::Token)
    } else {
        None
    }
}

/// Strips `ending` from `name`, in any letter case.
pub fn without<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (rest, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(rest)
}

/// Whether a variable's value should be masked wherever it appears.
///
/// A short value or a plain word is not: `DB_PASSWORD=postgres` would take that word out of every
/// note.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let plain = value.bytes().all(|b| b.is_ascii_lowercase()) && value.len() < 12;
    // `TOKEN_FILE` and `SECRET_NAME` say where a secret is; `GITHUB_TOKEN_WORK` is one.
    let about = "dir endpoint env file header host id name path sock type uri url user username";
    let named = classify(name).is_some()
        || (name.split('_').any(|word| classify(word).is_some())
            && !name.rsplit('_').take(1).any(|last| listed(about, last))
            && looks_random(value));
    named && value.len() >= 8 && !plain && !is_vocabulary(value) && !is_path(value)
}

pub fn is_vocabulary(value: &str) -> bool {
    listed(VOCABULARY, value)
}

/// Whether `value` only shows where a secret goes: `$TOKEN`, `{{ key }}`, `<password>`, `****`,
/// `your-key`.
pub fn is_placeholder(value: &str) -> bool {
    let variable = |name: &str| {
        let name = &name[..run(name, |c| !"/:\\".contains(c))];
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(is_identifier)
            && !(name.contains(char::is_lowercase) && name.contains(char::is_numeric))
    };
    let opens = ["${", "$(", "{{", "#{", "%(", "your-", "your_", "YOUR_"];
    let brackets = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%')];
    opens.iter().any(|open| value.starts_with(open))
        || brackets
            .iter()
            .any(|&(open, close)| value.starts_with(open) && value.ends_with(close))
        || value.strip_prefix('$').is_some_and(variable)
        || value.chars().all(|c| "*xX.…•-_?".contains(c))
        || value.split(':').all(|part| part == "%s")
}

/// Whether `value` is an expression or a type: `parse(x)`, `env["K"]`, `self.token`, `Vec<u8>`.
pub fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!', '(', '[', '{', '<', '|']);
    let (path, rest) = value.split_at(run(value, |c| is_identifier(c) || ".:?".contains(c)));
    let digits = path.bytes().filter(u8::is_ascii_digit).count();
    if !path.starts_with(|c: char| c.is_alphabetic() || c == '_') || digits > 6 {
        return false;
    }
    let joined = path.contains('.') || path.contains("::");
    if rest.trim_start_matches('!').starts_with(['(', '[', '<']) || rest.starts_with("->") {
        // A generated password may hold a bracket too, but seldom closes it at its end.
        digits == 0 || joined || path.contains('_') || rest.len() == 1 || rest.ends_with(')')
    } else {
        let is_field = digits == 0 || (path.contains('_') && !path.contains(char::is_uppercase));
        rest.is_empty() && joined && is_field
    }
}

/// Whether `value` is a file, a place in one, or a URL.
pub fn is_path(value: &str) -> bool {
    let file = value.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    // Base 64 may start with a slash too.
    let encoded = value.len() >= 20
        && value.contains(char::is_uppercase)
        && value.contains(char::is_numeric)
        && !value.contains(['.', '_', '-']);
    ["./", "../", "~/", "http://", "https://"]
        .iter()
        .any(|start| value.starts_with(start))
        || (value.starts_with('/') && !encoded)
        || file
            .rsplit_once('.')
            .is_some_and(|(_, end)| listed(EXTENSIONS, end))
}

/// Whether `value` is unlike a word or a name in code.
pub fn looks_random(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    let inner = value.trim_end_matches(['!', '?']);
    // `32-byte` and `15min` are measures.
    let unit = value.trim_start_matches(|c: char| c.is_ascii_digit());
    let measure = (1..=4).contains(&(value.len() - unit.len()))
        && listed(
            "bit bits byte bytes char chars character day days digit digits hour hours min minute minutes",
            unit.trim_start_matches('-'),
        );
    value.is_ascii()
        && !measure
        && (has(u8::is_ascii_digit)
            || (has(u8::is_ascii_alphabetic)
                && inner.contains(['!', '@', '#', '$', '%', '^', '+', '=']))
            || (value.len() >= 12 && has(u8::is_ascii_lowercase) && capitals * 3 >= value.len()))
}

pub fn is_identifier(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
