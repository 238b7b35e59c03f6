//! Splits a shell script into its commands, well enough to tell what it ran and touched.
//!
//! Nothing is expanded. A word keeps its quotes, so a command can be shown as it was typed.

/// Commands joined by `|`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Pipeline<'a> {
    pub stages: Vec<Stage<'a>>,
    /// Whether `;`, `||`, `&` or a new line comes between it and the script's last command,
    /// so that the script can succeed although it fails.
    pub is_status_lost: bool,
    /// Whether `&` follows it.
    pub is_background: bool,
}

/// One program with its arguments.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Stage<'a> {
    pub words: Vec<&'a str>,
    /// The files that its output is redirected to.
    pub outputs: Vec<&'a str>,
    /// The text of its here-document.
    pub document: Option<&'a str>,
}

pub fn parse(script: &str) -> Vec<Pipeline<'_>> {
    let mut parser = ScriptParser {
        rest: script,
        ..ScriptParser::default()
    };
    while parser.step() {}
    parser.end_pipeline();
    parser.pipelines
}

/// Returns a word without its quotes.
pub fn unquoted(word: &str) -> String {
    shlex::split(word)
        .and_then(|mut words| words.pop())
        .unwrap_or_default()
}

#[derive(Default)]
struct ScriptParser<'a> {
    rest: &'a str,
    pipelines: Vec<Pipeline<'a>>,
    stages: Vec<Stage<'a>>,
    stage: Stage<'a>,
    /// Whether a separator other than `&&` has come since the last pipeline.
    is_separated: bool,
    /// How many pipelines are marked as having lost their status.
    marked: usize,
}

impl<'a> ScriptParser<'a> {
    /// Reads one word or operator, and returns `false` at the end.
    fn step(&mut self) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r']);
        if self.rest.is_empty() {
            return false;
        }
        if self.eat("\\\n") || self.redirection() {
            return true;
        }
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        } else if self.eat("&&") {
            self.end_pipeline();
            self.rest = self.rest.trim_start();
        } else if self.eat("(") || self.eat(")") {
            self.end_pipeline();
        } else if self.eat("&") {
            self.end_pipeline();
            self.is_separated = true;
            if let Some(last) = self.pipelines.last_mut() {
                last.is_background = true;
            }
        } else if ["||", ";", "\n"]
            .iter()
            .any(|separator| self.eat(separator))
        {
            self.end_pipeline();
            self.is_separated = true;
        } else if self.eat("|&") || self.eat("|") {
            self.end_stage();
            self.rest = self.rest.trim_start();
        } else {
            let word = self.word();
            self.stage.words.push(word);
        }
        true
    }

    fn eat(&mut self, operator: &str) -> bool {
        let rest = self.rest.strip_prefix(operator);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// Reads a redirection with its target, if one comes next.
    fn redirection(&mut self) -> bool {
        let operator = self.rest.strip_prefix(['1', '2', '&']).unwrap_or(self.rest);
        let target = operator.trim_start_matches(['<', '>']);
        let arrows = &operator[..operator.len() - target.len()];
        if arrows.is_empty() {
            return false;
        }
        let is_descriptor = target.starts_with('&');
        self.rest = target.trim_start_matches(['&', '-', ' ']);
        let target = self.word();
        if arrows == "<<" {
            self.document(&unquoted(target));
        } else if arrows.starts_with('>') && !is_descriptor {
            self.stage.outputs.push(target);
        }
        true
    }

    /// Reads the rest of the line for redirections, then the document up to the line `end`.
    fn document(&mut self, end: &str) {
        // A further `<<` on the same line finds no line end, so this recurses only once.
        let Some((line, body)) = self.rest.split_once('\n') else {
            self.stage.document.get_or_insert("");
            return;
        };
        let lines = body
            .split_inclusive('\n')
            .take_while(|line| line.trim() != end);
        let (document, after) = body.split_at(lines.map(str::len).sum());
        self.stage.document = Some(document);
        self.rest = line;
        while self.step() {}
        self.rest = &after[after.find('\n').unwrap_or(after.len())..];
    }

    fn word(&mut self) -> &'a str {
        let (mut quote, mut depth) = (None, 0_usize);
        let mut bytes = self.rest.bytes().enumerate().peekable();
        let mut end = self.rest.len();
        while let Some((at, byte)) = bytes.next() {
            match (quote, byte) {
                (Some(open), _) if byte == open => quote = None,
                (Some(b'\''), _) => {}
                (_, b'\\') => drop(bytes.next()),
                (Some(_), _) => {}
                (None, b'\'' | b'"' | b'`') => quote = Some(byte),
                (None, b'$') if bytes.next_if(|(_, next)| *next == b'(').is_some() => depth += 1,
                (None, b'(') if depth > 0 => depth += 1,
                (None, b')') if depth > 0 => depth -= 1,
                _ if depth == 0 && b" \t\r\n;&|<>()".contains(&byte) => {
                    end = at;
                    break;
                }
                _ => {}
            }
        }
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        word
    }

    fn end_stage(&mut self) {
        let stage = std::mem::take(&mut self.stage);
        if !stage.words.is_empty() {
            self.stages.push(stage);
        }
    }

    fn end_pipeline(&mut self) {
        self.end_stage();
        if self.stages.is_empty() {
            return;
        }
        if std::mem::take(&mut self.is_separated) {
            for earlier in &mut self.pipelines[self.marked..] {
                earlier.is_status_lost = true;
            }
            self.marked = self.pipelines.len();
        }
        let stages = std::mem::take(&mut self.stages);
        self.pipelines.push(Pipeline {
            stages,
            is_status_lost: false,
            is_background: false,
        });
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn outline(script: &str) -> String {
        let stage = |stage: &Stage| {
            let outputs = stage.outputs.iter().map(|file| format!(">{file}"));
            let words = stage.words.iter().map(|word| word.to_string());
            words.chain(outputs).collect::<Vec<_>>().join(",")
        };
        let pipeline = |pipeline: &Pipeline| {
            let stages: Vec<_> = pipeline.stages.iter().map(stage).collect();
            let lost = if pipeline.is_status_lost { "?" } else { "" };
            format!("[{}]{lost}", stages.join("|"))
        };
        parse(script).iter().map(pipeline).collect()
    }

    #[rstest]
    #[case(
        "make fmt && make lint 2>&1 | tail -5\n",
        "[make,fmt][make,lint|tail,-5]"
    )]
    #[case("a; b || c", "[a]?[b]?[c]")]
    #[case("a &&\n  b \\\n -x # why", "[a][b,-x]")]
    #[case("grep 'a|b' \"c && d\" >out.txt", "[grep,'a|b',\"c && d\",>out.txt]")]
    #[case("echo $(date; ls) &>/dev/null", "[echo,$(date; ls),>/dev/null]")]
    #[case("(cd web && npm test)", "[cd,web][npm,test]")]
    #[case("cat <<'E' >a.py\nrm -r x\nE\npytest", "[cat,>a.py]?[pytest]")]
    #[case("echo 'never closed | x", "[echo,'never closed | x]")]
    fn a_script_is_split_as_a_shell_would(#[case] script: &str, #[case] expected: &str) {
        assert_eq!(outline(script), expected);
    }

    #[test]
    fn any_number_of_here_documents_may_start_on_one_line() {
        let script = format!("cat {}>a.py\ntext\nE\npytest", "<<E ".repeat(50_000));
        assert_eq!(outline(&script), "[cat,>a.py]?[pytest]");
        assert_eq!(
            parse("cat <<A <<B\ntext\nA")[0].stages[0].document,
            Some("text\n")
        );
    }
}
