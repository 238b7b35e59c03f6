//! Decides whether a value is a secret, from its name, its separator and its own form.
//!
//! Notes are full of talk about tokens and passwords. So the less the name and the separator
//! promise, the more the value itself must look like a secret.

use super::form::{self, ValueForm};
use super::name::{self, NameClass};
use super::{harmless, words};

/// How surely a separator says that data follows, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Code or prose is as likely: `name = word`, or a colon within a sentence.
    Possible,
    /// The last word of "the password is …".
    Stated,
    /// Data, unless it is a variable or a type: `name: word` on a line of its own.
    Likely,
    /// Data: `NAME=word`, `name = "word"`, `<name>word</name>`.
    Sure,
}

/// Whether a bare word, with its closing brackets still on, belongs to the language around it.
pub fn is_syntax(word: &str) -> bool {
    harmless::is_placeholder(word) || harmless::is_code(word)
}

/// Judges a value that has no quotes, and so may be code.
pub fn is_bare_secret(value: &str, class: NameClass, certainty: Certainty) -> bool {
    !harmless::is_code(value) && is_quoted_secret(value, class, certainty)
}

/// Judges the inside of a string.
pub fn is_quoted_secret(value: &str, class: NameClass, certainty: Certainty) -> bool {
    let form = ValueForm::of(value);
    let fits = match class {
        NameClass::Password => fits_password(value, form, certainty),
        NameClass::MaybePassword => fits_maybe_password(value, form, certainty),
        NameClass::MaybeToken | NameClass::Cookie => fits_maybe_token(value, form, certainty),
        NameClass::Token | NameClass::Authorization => fits_token(value, form, certainty),
    };
    fits && !harmless::is_harmless(value)
}

fn fits_password(value: &str, form: ValueForm, certainty: Certainty) -> bool {
    use Certainty::{Likely, Possible, Stated, Sure};
    use ValueForm::{Mixed, Name, Number, Phrase, Random, Word};
    let length = value.len();
    match (form, certainty) {
        (Mixed | Random, Sure | Likely) => length >= 4,
        (Mixed | Random, Stated | Possible) => length >= 6,
        (Number, Sure | Likely | Stated) => length >= 4 && value.contains(char::is_numeric),
        (Phrase, Sure) => !harmless::is_message(value),
        (Word | Name, _) if is_reference(value, certainty) => false,
        (Word | Name, Sure) => length >= 3,
        (Word, Likely) => length >= 4 && value.is_ascii() && !value.ends_with("ed"),
        (Word, Stated) => length >= 8 && value.is_ascii() && !harmless::is_adjective(value),
        // `snake_case` and `camelCase` are variables. `Two-words` and `TwoWords` are not.
        (Name, Likely) => {
            value.contains('-') || (!value.contains('_') && value.starts_with(char::is_uppercase))
        }
        (Name, Stated) => value.matches('-').count() >= 3,
        _ => false,
    }
}

fn fits_maybe_password(value: &str, form: ValueForm, certainty: Certainty) -> bool {
    match form {
        ValueForm::Mixed | ValueForm::Random if value.len() >= 8 => true,
        ValueForm::Name if is_short_reference(value) => false,
        _ => {
            certainty == Certainty::Sure
                && value.len() >= 6
                && fits_password(value, form, certainty)
        }
    }
}

fn fits_token(value: &str, form: ValueForm, certainty: Certainty) -> bool {
    let least = match (form, certainty) {
        (ValueForm::Random, Certainty::Sure | Certainty::Likely) => 6,
        (ValueForm::Random, _) => 10,
        (ValueForm::Mixed, Certainty::Sure | Certainty::Likely) => 8,
        (ValueForm::Mixed, _) if value.chars().all(is_in_token) => 16,
        (ValueForm::Number, Certainty::Sure) => 12,
        (ValueForm::Word | ValueForm::Name, Certainty::Sure) if !is_short_reference(value) => 12,
        _ => return false,
    };
    value.len() >= least && value.is_ascii()
}

fn is_in_token(c: char) -> bool {
    words::is_in_name(c) || "+/=~".contains(c)
}

fn fits_maybe_token(value: &str, form: ValueForm, certainty: Certainty) -> bool {
    let is_uuid = value.len() == 36 && value.matches('-').count() == 4;
    let least = if certainty >= Certainty::Likely {
        16
    } else {
        24
    };
    form == ValueForm::Random && value.len() >= least && !is_uuid
}

/// Whether a value made of words points to a secret rather than being one.
fn is_reference(value: &str, certainty: Certainty) -> bool {
    // `my-dev-password` in quotes is a weak password, but `DB_PASSWORD` is a variable even there.
    let is_weak_password =
        certainty == Certainty::Sure && value.contains(['-', '_']) && !words::is_all_caps(value);
    harmless::names_a_secret(value) && !is_weak_password
}

/// The same, where even quotes often hold a name: `secret: "db-password"`, `token = "id_token"`.
fn is_short_reference(value: &str) -> bool {
    harmless::names_a_secret(value)
        && (words::is_all_caps(value) || words::from_end(value).count() <= 3)
}

/// Whether a variable's value should be masked wherever it appears.
///
/// A short value or a plain word is not: `DB_PASSWORD=postgres` would take that word out of every
/// note.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    let is_plain = value.bytes().all(|b| b.is_ascii_lowercase()) && value.len() < 12;
    // `TOKEN_FILE` and `SECRET_NAME` say where a secret is; `GITHUB_TOKEN_WORK` is one.
    let about = "dir endpoint env file header host id name path sock type uri url user username";
    let is_about = words::listed(about, name.rsplit('_').next().unwrap_or(name));
    let is_inner_secret = |word| {
        matches!(
            name::classify(word),
            Some(NameClass::Password | NameClass::MaybePassword | NameClass::Token)
        )
    };
    let is_named = match name::classify(name) {
        Some(NameClass::MaybeToken) => form::is_unusual(value),
        Some(_) => true,
        None => name.split('_').any(is_inner_secret) && !is_about && form::is_unusual(value),
    };
    // `PWD` is the working directory.
    is_named
        && name != "PWD"
        && value.len() >= 8
        && !is_plain
        && !harmless::is_vocabulary(value)
        && !harmless::is_path(value)
}
