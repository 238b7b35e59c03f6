//! Recognises what stands where a secret could, and is none: a placeholder, code, a path, a label.

use super::words::{self, is_identifier, listed};
use super::{name, prefix_length};

/// Words that follow `password:` in notes, schemas and type annotations.
const VOCABULARY: &str = "above absent again any anything argon2 argon2i argon2id argument auto \
    base64 basic bcrypt bearer below blank bool boolean broken bytes correct default done \
    elsewhere empty env error everywhere example false field flag hash header here hidden include \
    incorrect inherit input int integer invalid keychain keyring lowercase mandatory missing never \
    nil no none null number oauth2 object off ok on option optional options pbkdf2 pending \
    plaintext prompt reset same same-origin scrypt self set stdin str string tbd text todo true \
    unknown unset uppercase valid value varchar vault works wrong yes aes256 ed25519 sha256 sha512 \
    changed disabled enabled encrypted expired failed fixed hashed masked needed omitted redacted \
    removed required rotated unchanged undefined updated";

/// Last words of types, and of names for where a secret is kept.
const CONTAINERS: &str = "arg array box buf buffer bytes config data env field file hash id input \
    manager name path policy provider ref settings store str string text tls type value var";

const EXTENSIONS: &str = "c cfg conf cpp crt cs der env go gpg h html ini java js json jsx key kt \
    md p12 pem pfx php pub py rb rs sh sql swift toml ts tsx txt xml yaml yml";

const UNITS: &str = "bit bits byte bytes char chars character characters day days digit digits \
    hour hours min minute minutes ms px s second seconds";

/// Whether `value` is harmless, with or without quotes around it.
pub fn is_harmless(value: &str) -> bool {
    is_placeholder(value)
        || is_vocabulary(value)
        || is_path(value)
        || is_address(value)
        || is_measure(value)
}

pub fn is_vocabulary(value: &str) -> bool {
    listed(VOCABULARY, value)
}

/// Whether `value` only shows where a secret goes: `$TOKEN`, `{{ key }}`, `<password>`, `****`,
/// `your-key`.
pub fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.strip_prefix("env:").unwrap_or(name);
        let name = &name[..prefix_length(name, |c| !"/:\\.".contains(c))];
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(is_identifier)
            && !(name.contains(char::is_lowercase) && name.contains(char::is_numeric))
    };
    let is_filler = |word| listed("your here placeholder xxx xxxx xxxxx xxxxxx xxxxxxxx", word);
    let brackets = [('<', '>'), ('{', '}'), ('[', ']'), ('%', '%'), ('@', '@')];
    ["${", "$(", "{{", "#{", "%(", "<%", "\\("]
        .iter()
        .any(|open| value.starts_with(open))
        || brackets
            .iter()
            .any(|&(open, close)| value.starts_with(open) && value.ends_with(close))
        || value
            .trim_start_matches('\\')
            .strip_prefix('$')
            .is_some_and(is_variable)
        || value.chars().all(|c| "*xX.…•-_?".contains(c))
        || value.split(':').all(|part| listed("%s %v %q", part))
        || (!value.contains(char::is_numeric) && value.split(['-', '_']).any(is_filler))
        || (value.len() < 16 && (value.ends_with("...") || value.ends_with('…')))
}

/// Whether `value` is an expression or a type: `parse(x)`, `env["K"]`, `self.token`, `Vec<u8>`.
pub fn is_code(value: &str) -> bool {
    // A borrow, a pointer, a YAML anchor or tag, or a variable that is added to a string.
    let marked = value
        .strip_prefix(['&', '*', '!', '+'])
        .map(|name| name.trim_end_matches(')'));
    if marked.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_')) {
        return true;
    }
    let value = value.trim_start_matches(['&', '*', '!', '(', '[', ']', '{', '<', '|', '#', ':']);
    let (path, rest) = value.split_at(prefix_length(value, |c| {
        is_identifier(c) || ".:?".contains(c)
    }));
    let digits = path.bytes().filter(u8::is_ascii_digit).count();
    if !path.starts_with(|c: char| c.is_alphabetic() || c == '_') || digits > 6 {
        return false;
    }
    let is_joined = path.contains('.') || path.contains("::");
    if rest
        .trim_start_matches('!')
        .starts_with(['(', '[', '<', '{'])
        || rest.starts_with("->")
    {
        // A generated password may hold a bracket too, but seldom closes it at its end.
        let is_closed = rest.len() == 1 || rest.ends_with([')', ']', '>']);
        let has_no_digits = !value.contains(char::is_numeric);
        is_joined || path.contains('_') || is_closed || has_no_digits || rest.starts_with("![")
    } else {
        let is_field = digits == 0 || (path.contains('_') && !path.contains(char::is_uppercase));
        let is_whole = rest.chars().all(|c| ")]}!".contains(c));
        is_whole && ((is_joined && is_field) || path.contains("::"))
    }
}

/// Whether `value` is a file, a place in one, or a web page.
pub fn is_path(value: &str) -> bool {
    let file = value.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '-');
    // Base 64 may start with a slash too.
    let is_encoded = value.len() >= 20
        && value.contains(char::is_uppercase)
        && value.contains(char::is_numeric)
        && !value.contains(['.', '_', '-']);
    ["./", "../", "~/", "http://", "https://"]
        .iter()
        .any(|start| value.starts_with(start))
        || (value.starts_with('/') && !is_encoded)
        || file
            .rsplit_once('.')
            .is_some_and(|(_, end)| listed(EXTENSIONS, end))
}

/// Whether `value` says where a secret is stored: `prod/db`, `op://team/db`, `arn:aws:…`.
fn is_address(value: &str) -> bool {
    let is_folders = value.contains('/')
        && value
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "/-_.:#".contains(c))
        && value.bytes().filter(u8::is_ascii_digit).count() <= 2;
    is_folders || value.contains("://") || value.starts_with("arn:") || value.starts_with("urn:")
}

/// Whether `value` is a size, a date or a version: `32-byte`, `2024-05-01`, `v1.2.3`.
fn is_measure(value: &str) -> bool {
    let number = value.trim_start_matches(['v', '^', '~', '<', '>', '=', '#']);
    let (digits, rest) = number.split_at(prefix_length(number, |c| c.is_ascii_digit()));
    let is_numeric = |c: char| c.is_ascii_digit() || ".-:/+TZ".contains(c);
    (1..=4).contains(&digits.len())
        && (listed(UNITS, rest.trim_start_matches(['-', '+']))
            || (rest.starts_with(['.', '-', '/']) && rest.chars().all(is_numeric)))
}

/// Whether the joined words of `value` name a secret or its type: `db-password`, `SecretStr`.
pub fn names_a_secret(value: &str) -> bool {
    let last = words::from_end(value).find(|word| !word.starts_with(char::is_numeric));
    last.is_some_and(|word| name::is_secret_word(word) || listed(CONTAINERS, word))
}

/// Whether `phrase` is a label or a message, such as "Enter your password".
pub fn is_message(phrase: &str) -> bool {
    let is_telling =
        |word| name::is_secret_word(word) || listed("must not cannot should least required", word);
    // Outer blanks mean that the quote closed a string, as in `print("password:", name, "x")`.
    phrase.starts_with([' ', ',', ')'])
        || phrase.ends_with([' ', '.', ':', '?'])
        || words::from_end(phrase).any(is_telling)
}

/// Whether `word` ends like those that complete "the password is …" in an ordinary sentence.
pub fn is_adjective(word: &str) -> bool {
    let endings = "al ant ary ate ble ed en ent ete ful ic ing ive less ly ory ous ure";
    endings.split(' ').any(|ending| word.ends_with(ending))
}
