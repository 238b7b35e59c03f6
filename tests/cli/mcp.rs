//! `mcp`, driven over its standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Agent, Backend, Rig, Sandbox, secret, text};

/// A running server, as the client of this name sees it.
struct Connection {
    server: Child,
    replies: BufReader<ChildStdout>,
    /// Keeps its folder in being.
    _repo: Sandbox,
}

/// A tool's result: whether it is an error, and its texts on lines of their own.
#[derive(Debug)]
struct ToolAnswer(bool, String);

impl ToolAnswer {
    #[track_caller]
    fn text(self) -> String {
        assert!(!self.0, "{}", self.1);
        self.1
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(self.text().lines().next().unwrap()).unwrap()
    }

    #[track_caller]
    fn fails_with(self, words: &str) {
        assert!(
            self.0 && self.1.contains(words) && self.1.contains("\nhint: "),
            "{self:?}"
        );
    }
}

fn handshake(client: &str) -> Value {
    let about = json!({"name": client, "version": "1"});
    json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about})
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params})
}

impl Connection {
    fn start(repo: &Sandbox) -> Self {
        let mut command = repo.command(&["mcp", "--verbose"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        Self {
            server,
            replies,
            _repo: repo.clone(),
        }
    }

    fn open(repo: &Sandbox, client: &str) -> Self {
        let mut connection = Self::start(repo);
        connection.ask("initialize", handshake(client));
        connection
            .send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        connection
    }

    fn send(&mut self, line: &str) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Fails on any line that is not protocol.
    fn ask(&mut self, method: &str, params: Value) -> Value {
        let request = request(method, params);
        self.send(&request.to_string());
        let lines = (&mut self.replies).lines();
        let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        replies
            .find(|reply| reply["id"] == request["id"])
            .expect("the server lives")
    }

    fn call_with(&mut self, tool: &str, arguments: Value, meta: Value) -> ToolAnswer {
        let reply = self.ask(
            "tools/call",
            json!({"name": tool, "arguments": arguments, "_meta": meta}),
        );
        let content = reply["result"]["content"]
            .as_array()
            .unwrap_or_else(|| panic!("{reply}"));
        let texts: Vec<_> = content.iter().map(|block| text(block, "text")).collect();
        ToolAnswer(reply["result"]["isError"] == true, texts.join("\n"))
    }

    fn call(&mut self, tool: &str, arguments: Value) -> ToolAnswer {
        self.call_with(tool, arguments, json!({}))
    }

    fn session(&mut self, meta: Value) -> Value {
        self.call_with("save", json!({"next": ["A step"]}), meta)
            .json()["session"]
            .take()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn the_tools_are_as_released() {
    let reply = Connection::open(&Sandbox::new(), "any").ask("tools/list", json!({}));
    let describe = |tool: &Value| {
        let properties = tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .iter();
        let arguments: Vec<_> = properties
            .map(|(name, schema)| format!("{name}:{}", text(schema, "type")))
            .collect();
        format!("{}({})\n", text(tool, "name"), arguments.join(" "))
    };
    let tools: String = reply["result"]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(describe)
        .collect();
    insta::assert_snapshot!(tools, @r#"
    save(next:array done:array rule:array context:array decision:array failed:array blocked:array question:array file:array read:array drop:array clear:array created:array current:string phase:string title:string summary:string issue:string new:boolean session:string)
    recall(issue:string checkpoint:string budget:integer full:boolean session:string)
    list(blocked:boolean mine:boolean closed:boolean session:string)
    search(words:string session:string)
    "#);
}

#[test]
fn each_argument_does_what_its_flag_does() {
    let repo = Sandbox::new();
    let lists = [
        "next", "done", "rule", "context", "decision", "failed", "blocked", "question", "file",
        "read",
    ];
    let texts = ["current", "phase", "title", "summary"];
    let (mut arguments, mut flags) = (json!({"session": "by-tool"}), Vec::new());
    for name in lists.into_iter().chain(texts) {
        let note = format!("The {name}: note");
        arguments[name] = if lists.contains(&name) {
            json!([note])
        } else {
            json!(note)
        };
        flags.extend([format!("--{name}"), note]);
    }
    let mut tools = Connection::open(&repo, "any");
    let by_tool = tools.call("save", arguments).json();
    let by_flags = repo
        .session("by-flags")
        .save(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    let notes = |saved: &Value| {
        let recalled = repo.resume(saved, &[]).ok().stdout;
        recalled
            .lines()
            .filter(|line| line.contains(": note"))
            .map(|line| line.replace(text(saved, "issue"), ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(notes(&by_tool), notes(&by_flags));
    assert!(notes(&by_tool).len() >= 13, "{:#?}", notes(&by_tool));

    tools
        .call(
            "save",
            json!({"session": "by-tool", "drop": ["The rule"], "clear": ["done"]}),
        )
        .text();
    let recalled = tools
        .call("recall", json!({"issue": by_tool["issue"]}))
        .text();
    assert!(
        recalled.contains("The context")
            && !recalled.contains("The rule")
            && !recalled.contains("The done")
    );
    let older = json!({"issue": by_tool["issue"], "checkpoint": by_tool["checkpoint"]});
    assert!(tools.call("recall", older).text().contains("The rule"));
    let another = tools
        .call(
            "save",
            json!({"session": "by-tool", "new": true, "next": "Else"}),
        )
        .json();
    assert_ne!(another["issue"], by_tool["issue"]);
    assert_eq!(tools.call("list", json!({})).json(), repo.json(&["list"]));
    for filter in ["blocked", "mine", "closed"] {
        let listed = repo.json(&["list", &format!("--{filter}")]);
        assert_eq!(tools.call("list", json!({filter: true})).json(), listed);
    }
    let hits = tools
        .call("search", json!({"words": "the decision"}))
        .json();
    assert_eq!(hits, repo.json(&["search", "the decision"]));
    assert_eq!(hits[0]["text"], "The decision: note");
}

#[test]
fn the_current_revision_needs_no_handshake() {
    let repo = Sandbox::new();
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "codex-mcp-client", "version": "1"},
        "threadId": "thread-1",
    });
    assert_eq!(Connection::start(&repo).session(meta), "thread-1");
}

#[rstest]
#[case("save", json!({"next": ["A"], "takeover": true}), "no argument `takeover`")]
#[case("save", json!({"next": ["A"], "commit": true}), "no argument `commit`")]
#[case("save", json!({"next": [{"text": "A"}]}), "`next` must be an array of strings")]
#[case("save", json!({"title": ["A"]}), "`title` must be a string")]
#[case("save", json!({"new": "yes"}), "`new` must be true or false")]
#[case("save", json!({"new": true, "issue": 1}), "contradict")]
#[case("save", json!({"clear": ["everything"]}), "not a section")]
#[case("save", json!({"session": "two\nlines"}), "session id is not valid")]
#[case("search", json!({"words": " "}), "`words` is missing")]
#[case("recall", json!({"budget": -1}), "`budget` must be a whole number")]
#[case("recall", json!({"checkpoint": "?"}), "`checkpoint` is not valid")]
#[case("recall", json!({"issue": "ck-missing"}), "ck-missing")]
fn a_bad_call_gets_its_hint_and_the_server_lives_on(
    #[case] tool: &str,
    #[case] arguments: Value,
    #[case] cause: &str,
) {
    let mut tools = Connection::open(&Sandbox::new(), "any");
    tools.call(tool, arguments).fails_with(cause);
    assert_eq!(tools.call("list", json!({})).json(), json!([]));
}

#[test]
fn it_outlives_what_is_not_a_call() {
    let mut tools = Connection::open(&Sandbox::new(), "any");
    tools.send("not json");
    tools.send("");
    tools.send("[1]");
    assert_eq!(
        tools.ask("tools/call", json!({"name": "handoff"}))["error"]["code"],
        -32602
    );
    assert!(tools.ask("tools/call", json!({"name": "save", "arguments": 7}))["error"].is_object());
    assert_eq!(tools.call("list", json!({})).json(), json!([]));
}

#[rstest]
fn what_a_model_plainly_means_is_accepted(
    #[values(json!(" A step\n"), json!(["A step", ""]), json!("[\"A step\"]"))] next: Value,
) {
    let repo = Sandbox::new();
    let arguments = json!({"next": next, "issue": "", "session": null, "new": false, "done": []});
    let saved = Connection::open(&repo, "any")
        .call("save", arguments)
        .json();
    assert_eq!(repo.checkpoint(&saved)["next"], json!(["A step"]));
}

#[test]
fn it_masks_queues_and_respects_a_claim() {
    let rig = Rig::new(Backend::GitHub);
    let mut tools = Connection::open(&rig.repo, "any");
    let note = format!("Rotate {}", secret::token());
    let answer = tools.call("save", json!({"next": [note], "session": "a"}));
    assert!(answer.1.contains("secret"), "{answer:?}");
    let saved = answer.json();
    assert!(rig.has_comment(&saved, "Rotate "));
    secret::assert_not_in(&rig.comments(&saved).concat());
    secret::assert_not_stored(&rig.repo);

    let intruding = json!({"next": ["Mine now"], "session": "b", "issue": saved["issue"]});
    tools.call("save", intruding).fails_with("held");
    assert!(!rig.has_comment(&saved, "Mine now"));

    let mut without_token = Connection::open(&rig.repo.without("CKPT_ISSUE_TOKEN"), "any");
    without_token.call("save", json!({"next": ["Sent later"], "session": "a"}));
    assert!(!rig.has_comment(&saved, "Sent later"));
    rig.repo.session("a").run(&["sync"]);
    assert!(rig.has_comment(&saved, "Sent later"));
}

#[test]
fn calls_run_in_order_and_are_finished_after_the_input_ends() {
    let call =
        |name, arguments| request("tools/call", json!({"name": name, "arguments": arguments}));
    let lines = [
        request("initialize", handshake("any")),
        call("save", json!({"next": ["A step"]})),
        call("recall", json!({})),
    ];
    let input: String = lines.iter().map(|line| format!("{line}\r\n")).collect();
    let run = Sandbox::new().run_with_stdin(&["mcp"], input).ok();
    assert!(
        run.stdout.lines().last().unwrap().contains("A step"),
        "{run}"
    );
}

#[test]
fn a_call_is_matched_to_the_session_that_announced_it() {
    let repo = Sandbox::new();
    let agents = ["first", "second"].map(|id| Agent::new(&repo, id));
    for (agent, call) in agents.iter().zip(["call-1", "call-2"]) {
        let announcement = json!({"tool_name": "mcp__ckpt-issue__save", "tool_use_id": call});
        agent.send("PreToolUse", announcement).says_nothing();
    }
    let mut tools = Connection::open(&repo.with("CLAUDE_CODE_SESSION_ID", "stale"), "claude-code");
    assert_eq!(
        tools.session(json!({"claudecode/toolUseId": "call-1"})),
        "first"
    );
    assert_eq!(
        tools.session(json!({"claudecode/toolUseId": "call-2"})),
        "second"
    );
}

#[test]
fn it_never_guesses_between_two_sessions() {
    let repo = Sandbox::new();
    let launched_as =
        |id: &str| Connection::open(&repo.with("CLAUDE_CODE_SESSION_ID", id), "claude-code");
    Agent::of("codex", &repo, "another-clients").start("startup");
    assert_eq!(launched_as("early").session(json!({})), "early");

    // Nothing has saved under this id, so it names no real session.
    let mut tools = launched_as("stale");
    Agent::new(&repo, "first").start("startup");
    assert_eq!(tools.session(json!({})), "first");

    Agent::new(&repo, "second").start("startup");
    tools
        .call("save", json!({"next": ["Whose?"]}))
        .fails_with("2 sessions of Claude Code");
    tools.call("list", json!({})).text();
    assert_eq!(
        tools
            .call("save", json!({"next": ["Mine"], "session": "second"}))
            .json()["session"],
        "second"
    );
    assert_eq!(
        Connection::open(&repo.session("named"), "claude-code").session(json!({})),
        "named"
    );
}

#[test]
fn an_agent_in_a_sandbox_gains_no_way_to_another_server() {
    let (rig, other) = (Rig::new(Backend::GitHub), Rig::new(Backend::GitHub));
    let [own, others] = [&rig, &other].map(|rig| rig.repo.save(&["A step"])["url"].take());
    let mut tools = Connection::open(&rig.repo, "codex-mcp-client");
    assert!(
        tools
            .call("recall", json!({"issue": own}))
            .text()
            .contains("A step")
    );

    let before = other.forge().requests().len();
    tools
        .call("recall", json!({"issue": others}))
        .fails_with("only this project's");
    tools
        .call("save", json!({"created": [others]}))
        .fails_with("only this project's");
    assert_eq!(other.forge().requests().len(), before);
}

#[test]
fn a_call_never_lands_on_a_session_that_is_known_to_be_another() {
    let repo = Sandbox::new();
    Agent::new(&repo, "live").start("startup");
    for client in ["zed", "claude-ai"] {
        assert_eq!(
            Connection::open(&repo, client).session(json!({})),
            "auth-service"
        );
    }

    repo.git(&["worktree", "add", "-q", "../other"]);
    let announcement = json!({"tool_name": "mcp__ckpt-issue__save", "tool_use_id": "call-1"});
    Agent::new(&repo.at("../other"), "moved")
        .send("PreToolUse", announcement)
        .says_nothing();
    let call = json!({"claudecode/toolUseId": "call-1"});
    assert_eq!(
        Connection::open(&repo, "claude-code").session(call),
        "moved"
    );

    let unseen = Agent::new(&repo, "unseen").shell();
    unseen.save(&["Saved from its shell"]);
    assert_eq!(
        Connection::open(&unseen, "claude-code").session(json!({})),
        "unseen"
    );
}

#[test]
fn half_an_emoji_costs_no_call() {
    let repo = Sandbox::new();
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"save","arguments":{"next":["a\ud83d \ud83d\ude00 \\ud83d"]}}}"#;
    repo.run_with_stdin(
        &["mcp"],
        format!("{}\n{call}\n", request("initialize", handshake("any"))),
    )
    .ok();
    assert_eq!(
        repo.json(&["recall"])["checkpoint"]["next"],
        json!(["a\u{fffd} 😀 \\ud83d"])
    );
}

#[test]
fn a_save_that_still_waits_when_the_client_exits_is_kept() {
    let rig = Rig::new(Backend::GitHub);
    rig.repo.save(&["A step"]);
    rig.forge().set_delay(std::time::Duration::from_secs(30));
    let save = |note| {
        request(
            "tools/call",
            json!({"name": "save", "arguments": {"context": [note]}}),
        )
    };
    let lines = [
        request("initialize", handshake("any")),
        save("first"),
        save("second"),
    ];
    let input: String = lines.iter().map(|line| format!("{line}\n")).collect();
    // The first call outlasts the five seconds for which the protocol's library waits.
    rig.repo
        .with("CKPT_ISSUE_TIMEOUT_SECONDS", "7")
        .run_with_stdin(&["mcp"], input)
        .ok();
    assert_eq!(
        rig.repo.json(&["recall", "--offline"])["checkpoint"]["context"],
        json!(["first", "second"])
    );
}
