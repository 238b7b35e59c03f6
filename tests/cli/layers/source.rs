//! Reads a crate's non-test code: the paths that it uses, and the types that it defines.
//!
//! It works on tokens, not on a syntax tree, so that it sees into macros too.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};

/// Top-level modules that are not part of the product.
const TEST_MODULES: [&str; 2] = ["simulation", "fuzz"];

/// A path, a type's name or a line of text, and where it stands.
pub struct Located<T> {
    /// From `src/`, with forward slashes.
    pub file: String,
    pub line: usize,
    pub item: T,
}

#[derive(Default)]
pub struct Source {
    pub top_level_modules: Vec<Located<String>>,
    /// `self` and `super` are resolved, so a path within the crate starts with `crate`.
    pub paths: Vec<Located<Vec<String>>>,
    pub types: Vec<Located<String>>,
    /// With comments and strings.
    pub lines: Vec<Located<String>>,
}

impl Source {
    /// Follows the `mod` declarations from the crate's roots. `files` maps names to their text.
    pub fn read(files: &BTreeMap<String, String>) -> Self {
        let mut source = Self::default();
        for root in ["lib.rs", "main.rs"] {
            if files.contains_key(root) {
                source.read_file(files, root, &[]);
            }
        }
        source
    }

    fn read_file(&mut self, files: &BTreeMap<String, String>, file: &str, module: &[String]) {
        let text = &files[file];
        let tokens = text
            .parse()
            .unwrap_or_else(|error| panic!("src/{file}: {error}"));
        let mut reader = Reader {
            source: self,
            files,
            file,
            test_lines: Vec::new(),
        };
        reader.read(tokens, module, Context::Code);
        let test_lines = reader.test_lines;
        for (line, text) in (1..).zip(text.lines()) {
            if !test_lines.iter().any(|range| range.contains(&line)) {
                self.lines.push(Located {
                    file: file.to_owned(),
                    line,
                    item: text.to_owned(),
                });
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Code,
    /// The body of an `impl` or a trait, where `type` is an associated type.
    Members,
    /// An attribute, where a string may be a path: `#[serde(with = "crate::x")]`.
    Attribute,
}

struct Reader<'a> {
    source: &'a mut Source,
    files: &'a BTreeMap<String, String>,
    file: &'a str,
    test_lines: Vec<RangeInclusive<usize>>,
}

impl Reader<'_> {
    fn read(&mut self, stream: TokenStream, module: &[String], context: Context) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let mut rest = &tokens[..];
        // What the next braces hold. The first keyword decides, as in `fn f() -> impl Trait {`.
        let mut body = None;
        while let Some(first) = rest.first() {
            let word = word(first);
            match word.as_str() {
                "impl" | "trait" => body = body.or(Some(Context::Members)),
                "fn" => body = body.or(Some(Context::Code)),
                ";" => body = None,
                _ => {}
            }
            rest = match (word.as_str(), rest) {
                ("#", _) => self.read_attributes(rest, module),
                ("pub", [_, TokenTree::Group(scope), after @ ..]) if is_visibility(scope) => after,
                ("mod", [_, name @ TokenTree::Ident(_), body, after @ ..]) => {
                    self.read_module(name, body, module);
                    after
                }
                ("type", [_, after @ ..]) if context == Context::Members => after,
                (
                    "struct" | "enum" | "trait" | "type",
                    [_, name @ TokenTree::Ident(_), after @ ..],
                ) => {
                    self.source.types.push(self.locate(name, name.to_string()));
                    after
                }
                (_, [TokenTree::Ident(_), ..]) => {
                    let (paths, after) = expand(rest);
                    for path in paths {
                        self.source
                            .paths
                            .push(self.locate(first, resolve(path, module)));
                    }
                    after
                }
                (_, [TokenTree::Group(group), after @ ..]) => {
                    let inner = match group.delimiter() {
                        Delimiter::Brace => body.take().unwrap_or(Context::Code),
                        _ => context,
                    };
                    self.read(group.stream(), module, inner);
                    after
                }
                (_, [TokenTree::Literal(_), after @ ..]) if context == Context::Attribute => {
                    if word.contains("::") {
                        let path = word.trim_matches('"').split("::").map(str::to_owned);
                        self.source
                            .paths
                            .push(self.locate(first, resolve(path.collect(), module)));
                    }
                    after
                }
                _ => &rest[1..],
            };
        }
    }

    /// Reads the attributes that start `tokens`, and skips their item if it is only for tests.
    fn read_attributes<'t>(
        &mut self,
        tokens: &'t [TokenTree],
        module: &[String],
    ) -> &'t [TokenTree] {
        let (mut attributes, mut rest) = (Vec::new(), tokens);
        while let [hash, TokenTree::Group(attribute), after @ ..] = rest
            && word(hash) == "#"
        {
            attributes.push(contents(attribute));
            rest = after;
        }
        if attributes.is_empty() {
            // An inner attribute, such as a module's doc comment.
            return match tokens {
                [_, bang, _, after @ ..] if word(bang) == "!" => after,
                _ => &tokens[1..],
            };
        }
        if attributes.iter().any(|attribute| is_for_tests(attribute)) {
            let (item, after) = rest.split_at(item_length(rest));
            let end = item.last().unwrap().span().end().line;
            self.test_lines.push(tokens[0].span().start().line..=end);
            return after;
        }
        for attribute in attributes {
            if attribute.first().is_some_and(|name| word(name) != "doc") {
                self.read(attribute.into_iter().collect(), module, Context::Attribute);
            }
        }
        rest
    }

    fn read_module(&mut self, name: &TokenTree, body: &TokenTree, parent: &[String]) {
        if parent.is_empty() {
            if TEST_MODULES.contains(&word(name).as_str()) {
                return;
            }
            self.source
                .top_level_modules
                .push(self.locate(name, word(name)));
        }
        let module = [parent, &[word(name)]].concat();
        if let TokenTree::Group(body) = body {
            return self.read(body.stream(), &module, Context::Code);
        }
        let stem = module.join("/");
        let file = [format!("{stem}.rs"), format!("{stem}/mod.rs")]
            .into_iter()
            .find(|file| self.files.contains_key(file))
            .unwrap_or_else(|| panic!("src/{}: no file for `mod {name}`", self.file));
        self.source.read_file(self.files, &file, &module);
    }

    fn locate<T>(&self, token: &TokenTree, item: T) -> Located<T> {
        Located {
            file: self.file.to_owned(),
            line: token.span().start().line,
            item,
        }
    }
}

/// Returns the text of a token, or nothing for a group.
fn word(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(_) => String::new(),
        _ => token.to_string(),
    }
}

fn contents(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

fn is_comma(token: &TokenTree) -> bool {
    word(token) == ","
}

/// Whether the group after `pub` is `(crate)` or the like, and not a tuple type.
fn is_visibility(group: &Group) -> bool {
    match &contents(group)[..] {
        [first, rest @ ..] => rest.is_empty() || word(first) == "in",
        [] => false,
    }
}

/// Whether an attribute, or a predicate of `cfg`, leaves its item out of the product.
fn is_for_tests(tokens: &[TokenTree]) -> bool {
    match tokens {
        [name] => matches!(word(name).as_str(), "test" | "fuzzing"),
        [name, TokenTree::Group(arguments)] => {
            let arguments = contents(arguments);
            let mut predicates = arguments
                .split(is_comma)
                .filter(|tokens| !tokens.is_empty());
            match word(name).as_str() {
                "cfg" | "all" => predicates.any(is_for_tests),
                "any" => predicates.all(is_for_tests),
                _ => false,
            }
        }
        _ => false,
    }
}

/// Counts the tokens of the item, statement, field or match arm that starts `tokens`.
fn item_length(tokens: &[TokenTree]) -> usize {
    let mut may_end_at_comma = true;
    for (index, token) in tokens.iter().enumerate() {
        let is_last = match token {
            TokenTree::Group(group) => {
                let goes_on = tokens
                    .get(index + 1)
                    .is_some_and(|next| matches!(word(next).as_str(), "else" | "=" | "." | ";"));
                group.delimiter() == Delimiter::Brace && !goes_on
            }
            _ => word(token) == ";" || (may_end_at_comma && is_comma(token)),
        };
        if is_last {
            return index + 1;
        }
        // The commas of these items belong to their generics.
        if [
            "fn", "impl", "struct", "enum", "trait", "type", "const", "static", "let",
        ]
        .contains(&word(token).as_str())
        {
            may_end_at_comma = false;
        }
    }
    tokens.len()
}

/// Returns the paths that start `tokens`, several for `a::{b, c}`, and the tokens after them.
fn expand(tokens: &[TokenTree]) -> (Vec<Vec<String>>, &[TokenTree]) {
    match tokens {
        [TokenTree::Group(list), after @ ..] if list.delimiter() == Delimiter::Brace => {
            let list = contents(list);
            let branches = list.split(is_comma).filter(|branch| !branch.is_empty());
            (
                branches.flat_map(|branch| expand(branch).0).collect(),
                after,
            )
        }
        [first @ TokenTree::Ident(_), after @ ..] => {
            let (tails, after) = match after {
                [one, two, tail @ ..] if word(one) == ":" && word(two) == ":" && is_joint(one) => {
                    expand(tail)
                }
                _ => (vec![Vec::new()], after),
            };
            let head = word(first).trim_start_matches("r#").to_owned();
            let join = |tail| [vec![head.clone()], tail].concat();
            (tails.into_iter().map(join).collect(), after)
        }
        // A glob or a turbofish.
        _ => (vec![Vec::new()], tokens),
    }
}

/// Tells the `::` of a path from the colons of `name: ::std::fs::File`.
fn is_joint(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint)
}

fn resolve(path: Vec<String>, module: &[String]) -> Vec<String> {
    let mut resolved = Vec::new();
    if matches!(path[0].as_str(), "self" | "super") {
        resolved.push("crate".to_owned());
        resolved.extend_from_slice(module);
    }
    for segment in path {
        match segment.as_str() {
            "self" => {}
            "super" => drop(resolved.pop()),
            _ => resolved.push(segment),
        }
    }
    resolved
}
