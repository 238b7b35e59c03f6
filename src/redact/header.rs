//! Reads the two HTTP headers whose values have parts: `Authorization` and `Cookie`.

use std::ops::Range;

use super::judge::Certainty;
use super::name::NameClass;
use super::value::{self, Slot};
use super::{form, prefix_length, words};

const SCHEMES: &str = "apikey basic bearer bot key negotiate ntlm oauth ssws token";
const QUOTES: [char; 4] = ['"', '\'', '\\', '`'];

/// Cookies this long are masked unseen, which keeps the scan linear.
const LONG: usize = 256;

/// Finds the credential after a scheme such as `Bearer`.
pub fn credential(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches(QUOTES);
    let (scheme, after) = rest.split_at(prefix_length(rest, |c| c.is_ascii_alphabetic()));
    let after = after
        .strip_prefix(' ')
        .filter(|_| words::listed(SCHEMES, scheme))?;
    let start = text.len() - after.trim_start_matches(' ').len();
    let slot = Slot::new(start, Certainty::Likely, Certainty::Possible);
    value::secret_in(text, slot, NameClass::Token)
}

/// Finds the cookies from the first value on, as any of them may be a session.
pub fn cookies(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].trim_start_matches(QUOTES);
    let values = rest[prefix_length(rest, words::is_in_name)..].strip_prefix('=')?;
    let start = text.len() - values.len();
    let values = &values[..prefix_length(values, |c| !"\r\n".contains(c) && !QUOTES.contains(&c))];
    let is_session = |value: &str| value.len() >= 12 && form::is_unusual(value);
    let is_secret = values.len() >= LONG || values.split([';', '=', ' ']).any(is_session);
    is_secret.then(|| start..start + values.trim_end().len())
}
