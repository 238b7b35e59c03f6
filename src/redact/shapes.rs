//! Secrets that their own form gives away: vendors' tokens, JWTs, private keys, URL passwords.
//!
//! Entropy plays no part, so a weak key is masked and a commit hash is not.

use super::{Hit, form, harmless, prefix_length};

/// The characters that a token's body starts with.
#[derive(Clone, Copy)]
enum Body {
    Upper,
    Alphanumeric,
    /// Letters, digits, `_` and `-`.
    UrlSafe,
    /// URL-safe parts joined by `.` or `/`.
    Parts,
}

impl Body {
    fn holds(self, c: char) -> bool {
        match self {
            Self::Upper => c.is_ascii_uppercase() || c.is_ascii_digit(),
            Self::Alphanumeric => c.is_ascii_alphanumeric(),
            Self::UrlSafe => is_url_safe(c),
            Self::Parts => is_url_safe(c) || c == '.' || c == '/',
        }
    }
}

/// A kind, its prefixes, its body and the body's least length.
type Vendor = (&'static str, &'static [&'static str], Body, usize);

#[rustfmt::skip]
const VENDORS: &[Vendor] = &[
    ("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Body::Alphanumeric, 16),
    ("GitHub token", &["github_pat_"], Body::UrlSafe, 22),
    ("GitLab token", &["glpat-", "gldt-", "glrt-", "glcbt-", "glptt-", "glft-", "gloas-", "glsoat-",
        "glimt-", "glagent-", "GR1348941"], Body::Parts, 16),
    ("Anthropic key", &["sk-ant-"], Body::UrlSafe, 16),
    ("API key", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-v1-"], Body::UrlSafe, 16),
    ("API key", &["sk-", "gsk_", "xai-", "pplx-", "r8_"], Body::Alphanumeric, 20),
    ("AWS access key", &["AKIA", "ASIA", "ABIA", "ACCA"], Body::Upper, 16),
    ("Google key", &["AIza", "GOCSPX-"], Body::UrlSafe, 24),
    ("Google token", &["ya29."], Body::Parts, 20),
    ("Slack token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-1-"], Body::UrlSafe, 10),
    ("webhook secret", &["hooks.slack.com/services/", "discord.com/api/webhooks/"], Body::Parts, 24),
    ("Stripe key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"], Body::Alphanumeric, 10),
    ("npm token", &["npm_"], Body::Alphanumeric, 30),
    ("PyPI token", &["pypi-AgE"], Body::UrlSafe, 20),
    ("RubyGems token", &["rubygems_"], Body::Alphanumeric, 40),
    ("Hugging Face token", &["hf_"], Body::Alphanumeric, 30),
    ("Docker token", &["dckr_pat_", "dckr_oat_"], Body::UrlSafe, 20),
    ("DigitalOcean token", &["dop_v1_", "doo_v1_", "dor_v1_"], Body::Alphanumeric, 32),
    ("SendGrid key", &["SG."], Body::Parts, 60),
    ("Shopify token", &["shpat_", "shpss_", "shpca_", "shppa_"], Body::Alphanumeric, 24),
    ("Vault token", &["hvs.", "hvb."], Body::UrlSafe, 24),
    ("Atlassian token", &["ATATT3"], Body::UrlSafe, 24),
    ("Linear key", &["lin_api_"], Body::Alphanumeric, 24),
    ("Notion token", &["ntn_"], Body::Alphanumeric, 32),
    ("Grafana token", &["glsa_", "glc_"], Body::Alphanumeric, 24),
    ("Sentry token", &["sntrys_", "sntryu_"], Body::Alphanumeric, 24),
    ("Supabase key", &["sbp_", "sb_secret_"], Body::Alphanumeric, 20),
    ("Tailscale key", &["tskey-"], Body::UrlSafe, 24),
    ("age key", &["AGE-SECRET-KEY-1"], Body::Upper, 32),
];

/// For each first byte, a bit for each second byte that some prefix has.
static OPENINGS: [u128; 256] = {
    let mut table = [0; 256];
    let mut row = 0;
    while row < VENDORS.len() {
        let mut index = 0;
        while index < VENDORS[row].1.len() {
            let prefix = VENDORS[row].1[index].as_bytes();
            table[prefix[0] as usize] |= 1 << prefix[1];
            index += 1;
        }
        row += 1;
    }
    table
};

pub fn find(text: &str, hits: &mut Vec<Hit>) {
    vendor_tokens(text, hits);
    web_tokens(text, hits);
    private_keys(text, hits);
    url_passwords(text, hits);
    data_source_passwords(text, hits);
}

fn vendor_tokens(text: &str, hits: &mut Vec<Hit>) {
    let mut covered = 0;
    for (start, pair) in text.as_bytes().windows(2).enumerate() {
        let opens = pair[1].is_ascii() && OPENINGS[usize::from(pair[0])] >> pair[1] & 1 == 1;
        if opens
            && start >= covered
            && let Some(hit) = VENDORS.iter().find_map(|row| token_at(text, start, row))
        {
            covered = hit.range.end;
            hits.push(hit);
        }
    }
}

fn token_at(text: &str, start: usize, &(kind, prefixes, body, least): &Vendor) -> Option<Hit> {
    let rest = &text[start..];
    let prefix = prefixes.iter().find(|prefix| rest.starts_with(**prefix))?;
    // Short prefixes occur inside words, as `sk-` does in `task-`.
    let distinct = prefix.len() > 5 || prefix.starts_with("gh");
    if !distinct && !starts_word(&text[..start]) {
        return None;
    }
    let rest = &rest[prefix.len()..];
    if !rest.get(..least)?.chars().all(|c| body.holds(c)) {
        return None;
    }
    let tail = &rest[..prefix_length(rest, |c| body.holds(c) || is_url_safe(c))];
    let end = start + prefix.len() + tail.trim_end_matches(['.', '-']).len();
    Some(Hit {
        range: start..end,
        kind,
    })
}

fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// A JWT is three or five dotted parts, the first of which encodes `{"`.
fn web_tokens(text: &str, hits: &mut Vec<Hit>) {
    let mut seen = 0;
    for (start, _) in text.match_indices("eyJ") {
        if start < seen || !starts_word(&text[..start]) {
            continue;
        }
        seen = start + prefix_length(&text[start..], |c| is_url_safe(c) || c == '.');
        let token = text[start..seen].trim_end_matches('.');
        if token.len() >= 24 && text[start..seen].matches('.').count() >= 2 && token.contains('.') {
            hits.push(Hit {
                range: start..start + token.len(),
                kind: "JSON Web Token",
            });
        }
    }
}

fn private_keys(text: &str, hits: &mut Vec<Hit>) {
    let mut seen = 0;
    for (start, begin) in text.match_indices("-----BEGIN ") {
        if start < seen {
            continue;
        }
        let Some(body) = private_label_end(text, start + begin.len()) else {
            continue;
        };
        let next = text[body..]
            .find("-----")
            .map_or(text.len(), |at| body + at);
        let end = if text[next..].starts_with("-----END ")
            && let Some(end) = private_label_end(text, next + "-----END ".len())
        {
            end
        } else {
            body + cut_off_key(&text[body..next])
        };
        // A header with nothing after it is talk about keys.
        if end > body {
            seen = end;
            hits.push(Hit {
                range: start..end,
                kind: "private key",
            });
        }
    }
}

/// Returns where `RSA PRIVATE KEY-----` or the like ends, if it starts at `at`.
fn private_label_end(text: &str, at: usize) -> Option<usize> {
    let end = at + prefix_length(&text[at..], |c| Body::Upper.holds(c) || c == ' ');
    let private = text[at..end].contains("PRIVATE KEY") && text[end..].starts_with("-----");
    private.then_some(end + "-----".len())
}

/// Measures a key that has no END line: its lines of base 64, and the headers among them.
fn cut_off_key(body: &str) -> usize {
    let (mut end, mut at) = (0, 0);
    let mut header_value = false;
    for piece in body.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let encoded = prefix_length(word, |c| c.is_ascii_alphanumeric() || "+/=\\".contains(c));
        if encoded >= 16 {
            end = at + encoded;
        } else if !(word.is_empty() || word == ">" || word.ends_with(':') || header_value) {
            break;
        }
        header_value = word.ends_with(':');
        at += piece.len();
    }
    end
}

fn url_passwords(text: &str, hits: &mut Vec<Hit>) {
    for (at, mark) in text.match_indices("://") {
        let start = at + mark.len();
        let rest = &text[start..];
        // Stopping at the next URL keeps the work linear.
        let rest = &rest[..rest.find(mark).unwrap_or(rest.len())];
        let url = &rest[..prefix_length(rest, |c| !c.is_whitespace() && !"\"`<>".contains(c))];
        if let Some(range) = credential(url).filter(|r| !harmless::is_placeholder(&url[r.clone()]))
        {
            hits.push(Hit {
                range: start + range.start..start + range.end,
                kind: "password in a URL",
            });
        }
    }
}

/// Finds the password, or a token used as the user name, in a URL that has lost its scheme.
fn credential(url: &str) -> Option<std::ops::Range<usize>> {
    let authority = &url[..prefix_length(url, |c| !"/?#".contains(c))];
    let is_token = |user: &str| user.len() >= 20 && form::is_unusual(user);
    let Some(at) = authority.rfind('@') else {
        // People paste passwords with `/` or `#` unescaped. A port is all digits.
        let (host, port) = authority.split_once(':')?;
        let is_port = host.starts_with('[') || !port.starts_with(char::is_alphabetic);
        if is_port {
            return None;
        }
        return Some(host.len() + 1..url.find('@')?);
    };
    match authority[..at].split_once(':') {
        Some((user, "" | "x-oauth-basic")) if is_token(user) => Some(0..user.len()),
        Some((user, _)) => Some(user.len() + 1..at),
        None => is_token(&authority[..at]).then_some(0..at),
    }
}

/// Go's MySQL driver takes `name:password@tcp(host)`, which has no scheme.
fn data_source_passwords(text: &str, hits: &mut Vec<Hit>) {
    let mut seen = 0;
    for (at, _) in text.match_indices("@tcp(") {
        let mut words = text[seen..at].rsplit([' ', '\n', '"', '\'', '`']);
        if let Some((_, password)) = words.next().and_then(|word| word.split_once(':'))
            && !harmless::is_placeholder(password)
        {
            hits.push(Hit {
                range: at - password.len()..at,
                kind: "password in a URL",
            });
        }
        seen = at;
    }
}

fn is_url_safe(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
