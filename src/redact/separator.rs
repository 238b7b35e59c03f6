//! Reads what stands between a name and its value: `=`, `: string =`, `(`, `>`, "is".
//!
//! A separator says where a value may start, and how surely that is data rather than code or
//! prose. Several may fit one name, as `:` and `: string =` do, so each is offered in turn.

use super::judge::Certainty::{Likely, Possible, Stated, Sure};
use super::name::SecretName;
use super::prefix_length;
use super::value::{self, Slot};
use super::words::{self, listed};

/// How many bytes around a name are read. The limit keeps the scan linear.
const REACH: usize = 120;
const BLANKS: [char; 2] = [' ', '\t'];
const QUOTES: [char; 4] = ['"', '\'', '`', '\\'];

/// A name, with the near part of the text on each side.
struct Surroundings<'a> {
    /// The line up to the name.
    lead: &'a str,
    /// The text up to the name, over line breaks too.
    before: &'a str,
    name: &'a str,
    /// The quotes, brackets and emphasis that close the name.
    closers: &'a str,
    /// The text after those.
    after: &'a str,
    /// Where `after` ends in the whole text.
    end: usize,
}

/// Returns the places where the value of `name` may be.
pub fn slots(name: SecretName<'_>) -> impl Iterator<Item = Slot> {
    let around = Surroundings::of(name);
    let separators = [
        Surroundings::assignment,
        Surroundings::typed_declaration,
        Surroundings::fallback_or_comparison,
        Surroundings::call,
        Surroundings::next_argument,
        Surroundings::value_field,
        Surroundings::element,
        Surroundings::next_cell,
        Surroundings::next_word,
        Surroundings::sentence,
        Surroundings::after_user_name,
    ];
    separators.into_iter().filter_map(move |read| read(&around))
}

impl<'a> Surroundings<'a> {
    fn of(name: SecretName<'a>) -> Self {
        let near = name.before.len().saturating_sub(REACH);
        let before = &name.before[name.before.ceil_char_boundary(near)..];
        let after = &name.after[..name.after.floor_char_boundary(REACH)];
        let closers = prefix_length(after, |c| QUOTES.contains(&c) || c == ']' || c == '*');
        Self {
            lead: before.rsplit('\n').next().unwrap_or(before),
            before,
            name: name.text,
            closers: &after[..closers],
            after: &after[closers..],
            end: name.before.len() + name.text.len() + after.len(),
        }
    }

    /// Returns where `rest`, a tail of `after`, starts in the whole text once its blanks are gone.
    fn start_of(&self, rest: &str) -> usize {
        self.end - skip_blanks(rest).len()
    }

    /// `name = value`, `name: value`, `name => value` and their like.
    fn assignment(&self) -> Option<Slot> {
        let spaced = skip_blanks(self.after);
        let (operator, rest) = ["==", "::", ":=", "=>", "?=", "<-", "=", ":", "："]
            .into_iter()
            .find_map(|operator| Some((operator, spaced.strip_prefix(operator)?)))?;
        let is_attached = spaced.len() == self.after.len();
        let is_tight = is_attached && !rest.starts_with(BLANKS);
        // The colon of `**Password:** value` is inside the emphasis.
        let rest = rest.strip_prefix("** ").unwrap_or(rest);
        let is_variable = words::is_all_caps(self.name);
        let is_setting =
            is_variable || self.name.starts_with('-') || (self.lead.is_empty() && ends_line(rest));
        let starts_line = self.lead.chars().all(|c| " \t-*`\"'".contains(c));
        let bare = match operator {
            "==" | "::" => return None,
            // In `//x-access-token:abc@host`, the name is a URL's user.
            ":" if is_tight && self.lead.ends_with("//") => return None,
            // In `${PASSWORD:?message}`, no value follows.
            ":" if self.lead.ends_with("${") => return None,
            "=" if is_tight && is_setting => Sure,
            "=" if is_tight => Likely,
            ":" if starts_line && ends_line(rest) => Likely,
            // An indented `name = word` is more often code than a line of an ini file.
            "=" if self.lead.is_empty() && !is_attached && ends_line(rest) => Likely,
            _ => Possible,
        };
        // In `ready ? "token" : "none"`, the name is a value itself.
        let is_choice = operator == ":" && self.lead.trim_end_matches(QUOTES).ends_with("? ");
        let quoted = if is_choice { Possible } else { Sure };
        let start = self.start_of(on_next_line(rest).unwrap_or(rest));
        let is_code = !is_tight && listed("let const var val", first_word(self.lead).0);
        Some(if is_code {
            Slot::string(start, quoted)
        } else {
            Slot::new(start, bare, quoted)
        })
    }

    /// `name: Type = "value"`, `name Type = "value"`, `name[] = "value"`, `Name { get; } = "value"`.
    fn typed_declaration(&self) -> Option<Slot> {
        let (between, rest) = self.after.split_once('=')?;
        let between = between.trim_matches(BLANKS);
        let is_type = |text: &str| {
            let in_type = |c| words::is_identifier(c) || " &'*.:<>?[]|".contains(c);
            // A comma outside brackets starts the next parameter, and many words are a sentence.
            let outside = text.split(['<', '[']).next().unwrap_or(text);
            outside.chars().all(in_type)
                && outside.split_whitespace().count() <= 3
                && text.chars().all(|c| in_type(c) || ",;()".contains(c))
        };
        let declares = match between.trim_start_matches('?').strip_prefix(':') {
            Some(annotation) => is_type(annotation),
            None if between.starts_with("{ get") => between.ends_with('}'),
            None if between.starts_with('[') => is_type(between),
            None => listed("string", between.trim_start_matches("As ")),
        };
        let rest = on_next_line(rest).unwrap_or(rest);
        declares.then(|| Slot::string(self.start_of(rest), Sure))
    }

    /// `${NAME:-value}`, `env.NAME || "value"`, `name == "value"`.
    fn fallback_or_comparison(&self) -> Option<Slot> {
        if self.lead.ends_with("${") {
            let rest = self.after.strip_prefix(':')?;
            let rest = rest.strip_prefix(['-', '=']).unwrap_or(rest);
            return (!rest.starts_with(['?', '+']))
                .then(|| Slot::new(self.start_of(rest), Likely, Sure));
        }
        let spaced = skip_blanks(self.after.trim_start_matches(')'));
        let after_any = |operators: &[&str]| operators.iter().find_map(|o| spaced.strip_prefix(o));
        if let Some(rest) = after_any(&["||=", "||", "??", "?:", "or ", ".unwrap_or("]) {
            return Some(Slot::string(self.start_of(rest), Likely));
        }
        let rest = after_any(&["===", "!==", "==", "!="])?;
        Some(Slot::string(self.start_of(rest), Possible))
    }

    /// `setPassword("value")` and `.password("value")`. Other calls often take a secret's name.
    fn call(&self) -> Option<Slot> {
        let rest = self.after.strip_prefix('(')?;
        let function = self.name.rsplit('.').next()?;
        let verb = words::from_end(function).last()?;
        let is_builder = verb == function && self.name.contains('.');
        let sets = is_builder || listed("set with", verb);
        let rest = on_next_line(rest).unwrap_or(rest);
        let certainty = if sets { Sure } else { Possible };
        Some(Slot::string(self.start_of(rest), certainty))
    }

    /// `put("name", "value")`. Outside a call, this may be a list of names.
    fn next_argument(&self) -> Option<Slot> {
        let rest = self.after.strip_prefix(',')?;
        // A `#` makes the name a selector, in a test that fills in a form.
        let opening = self.lead.trim_end_matches('#').strip_suffix(QUOTES)?;
        let opening = opening.trim_end_matches(QUOTES);
        let callee = opening.strip_suffix('(').unwrap_or_default();
        let in_call = callee.ends_with(words::is_identifier);
        let certainty = if in_call { Likely } else { Possible };
        (!self.closers.is_empty()).then(|| Slot::string(self.start_of(rest), certainty))
    }

    /// The name and the value are fields of one record: `name: NAME` above `value: value`,
    /// `key="name" value="value"`, or `<key>name</key><string>value</string>`.
    fn value_field(&self) -> Option<Slot> {
        let rest = match self.after.split_once('>') {
            Some((tag, content)) if tag.starts_with("</") => content,
            Some((_, content)) if content.trim_start().starts_with("<value>") => content,
            _ => self.after,
        };
        let field = rest.trim_start_matches(|c: char| c.is_whitespace() || ",{<\"'\\".contains(c));
        let is_flag = field.starts_with("--");
        let field = field.trim_start_matches("--");
        let (label, rest) = field.split_at(prefix_length(field, words::is_identifier));
        if !listed("value default body string ParameterValue", label) {
            return None;
        }
        let rest = skip_blanks(rest.trim_start_matches(QUOTES));
        let rest = rest
            .strip_prefix([':', '=', '>'])
            .or(is_flag.then_some(rest))?;
        // In a sentence or a signature, "value" is only the next word.
        let is_record = !self.closers.is_empty()
            || self.after.starts_with(['\r', '\n', '<'])
            || words::is_all_caps(self.name);
        let bare = if is_record { Likely } else { Possible };
        Some(Slot::new(self.start_of(rest), bare, Sure))
    }

    /// `<name>value</name>` and `<entry key="name">value</entry>`.
    fn element(&self) -> Option<Slot> {
        let tag = self.lead.rsplit_once('<')?.1;
        let (attributes, rest) = self.after.split_once('>')?;
        let is_tag_name = tag.is_empty() || tag.ends_with(':');
        let is_named = attributes.is_empty() || (is_tag_name && attributes.contains('='));
        let rest = rest.trim_start();
        let content = rest.strip_prefix("<![CDATA[").unwrap_or(rest);
        let (inside, end_tag) = content.split_at(prefix_length(content, |c| c != '<'));
        // `Vec<Token>` and the placeholder `<password>` have no end tag. A long value hides it.
        let is_closed =
            end_tag.starts_with("</") || (end_tag.is_empty() && inside.len() > REACH / 2);
        (is_named && is_closed && !inside.trim_end().contains(' ') && !tag.contains(['>', '/']))
            .then(|| Slot::new(self.start_of(content), Sure, Possible))
    }

    /// `| name | value |`. The next cell may as well be a heading or a description.
    fn next_cell(&self) -> Option<Slot> {
        let rest = skip_blanks(skip_aside(self.after)).strip_prefix('|')?;
        let is_row = skip_blanks(self.lead).starts_with('|');
        is_row.then(|| Slot::new(self.start_of(rest), Possible, Possible))
    }

    /// `ENV NAME value`, `--name value`, netrc's `password value`, and "with password value".
    fn next_word(&self) -> Option<Slot> {
        let rest = self.after.strip_prefix(BLANKS)?;
        if skip_blanks(rest).starts_with(['-', '=', ':', '('])
            || value::starts_setting(first_word(rest).0)
        {
            return None;
        }
        let mut earlier = self.before.split_whitespace().rev();
        let (previous, second) = (earlier.next().unwrap_or_default(), earlier.next());
        let is_directive = matches!(previous, "ENV" | "#define" | "setenv" | "setx" | "SetEnv")
            || (second == Some("set") && previous.starts_with('-'));
        let is_netrc = self.name == "password" && second == Some("login");
        let is_flag = self.name.starts_with('-');
        let is_keyword = words::is_all_caps(self.name) || skip_blanks(self.lead).is_empty();
        let (bare, quoted) = if !self.closers.is_empty() {
            (Possible, Possible)
        } else if is_directive && ends_command(rest) {
            (Sure, Sure)
        } else if (is_flag || is_netrc) && ends_command(rest) {
            (Likely, Sure)
        } else if is_flag || is_keyword {
            (Possible, Likely)
        } else {
            (Possible, Possible)
        };
        Some(Slot::new(self.start_of(rest), bare, quoted))
    }

    /// "The password is value", "set the token to value", "API key for staging: value".
    fn sentence(&self) -> Option<Slot> {
        let mut rest = skip_aside(self.after);
        if !rest.starts_with([' ', ':']) || self.after.starts_with(':') {
            return None;
        }
        let is_qualified = listed("for of on in from at", first_word(rest).0);
        let mut word;
        for _ in 0..if is_qualified { 6 } else { 2 } {
            (word, rest) = first_word(rest);
            if word.ends_with(':') || listed("is was to - – — -> →", word) {
                let (next, after_next) = first_word(rest);
                if listed("now still just currently", next) {
                    rest = after_next;
                }
                let states = word == "is" && ends_clause(rest);
                let bare = if states { Stated } else { Possible };
                let quoted = match word {
                    "is" | "is:" => Sure,
                    "to" => Likely,
                    _ => Possible,
                };
                return Some(Slot::new(self.start_of(rest), bare, quoted));
            }
            let continues = is_qualified || listed("changed reset rotated set updated", word);
            if !continues || word.ends_with(['.', ',', ';']) {
                break;
            }
        }
        None
    }

    /// "The credentials are user / value".
    fn after_user_name(&self) -> Option<Slot> {
        let (user, rest) = self.after.split_once(" / ")?;
        let is_pair = listed("credentials creds", self.name)
            && user.split(' ').count() <= 3
            && !user.contains('\n');
        is_pair.then(|| Slot::new(self.start_of(rest), Possible, Likely))
    }
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(BLANKS)
}

/// Skips a remark in brackets, as in "API key (staging): value".
fn skip_aside(text: &str) -> &str {
    let aside = text
        .strip_prefix(" (")
        .and_then(|rest| rest.split_once(')'));
    aside.map_or(text, |(_, rest)| rest.trim_start_matches('*'))
}

/// Splits off the next word of the line.
fn first_word(text: &str) -> (&str, &str) {
    let text = skip_blanks(text);
    text.split_at(prefix_length(text, |c| !c.is_whitespace()))
}

/// Returns the next line, if the value is there: a string that was wrapped, or a YAML block.
fn on_next_line(rest: &str) -> Option<&str> {
    let (header, next) = rest.split_once('\n')?;
    let line = next.strip_prefix(BLANKS).map(skip_blanks)?;
    let is_value = match header.trim() {
        // A string with a colon after it is the first key of a nested map.
        "" => line.starts_with(QUOTES) && !value::is_key(line),
        header => listed("| |- |+ > >- >+", header) && ends_line(line),
    };
    is_value.then_some(line)
}

/// Whether one word is all that is left of the line, a comment aside.
fn ends_line(rest: &str) -> bool {
    let (word, after) = first_word(on_block_line(rest));
    let after = skip_blanks(after);
    !word.ends_with([',', ';', '.']) && (after.is_empty() || after.starts_with(['\r', '\n', '#']))
}

/// Skips the header of a YAML block, such as `|-`.
fn on_block_line(rest: &str) -> &str {
    match skip_blanks(rest).strip_prefix(['|', '>']) {
        Some(header) => header.trim_start_matches(['-', '+', '\r', '\n']),
        None => rest,
    }
}

/// Whether the next word is an argument. If plain words follow it, this is probably a sentence.
fn ends_command(rest: &str) -> bool {
    let (word, after) = first_word(rest);
    let after = skip_blanks(after);
    word.starts_with(['"', '\''])
        || word.contains('`')
        || after.is_empty()
        || after.starts_with(['\r', '\n', '-', '\\', '&', '|', '#'])
}

fn ends_clause(rest: &str) -> bool {
    first_word(rest).0.ends_with(['.', ',', ';']) || ends_line(rest)
}
