//! The trace holds all that the user said, by any route, and nothing that they did not.

use std::fs;

use rstest::rstest;
use serde_json::json;

use crate::support::{Agent, Sandbox};

fn asked(text: &str) -> (Sandbox, Agent) {
    let repo = Sandbox::new();
    let agent = Agent::new(&repo, "a");
    agent.is_asked(text);
    (repo, agent)
}

#[test]
fn words_typed_when_refusing_a_tool_come_with_the_call() {
    let (repo, agent) = asked("Speed up the export");
    let input = json!({"file_path": repo.dir().join("schema.sql")});
    repo.write("schema.sql", "");
    agent.is_refused("Edit", input, "Never alter the schema; add a cache");
    agent
        .compact()
        .tells("Never alter the schema; add a cache (refusing: schema.sql)")
        .never_tells("Edited files");
}

#[rstest]
#[case::bare("", "user_reject", true)]
#[case::from_an_ide(
    "The user doesn't want to proceed with this tool use. \
     The user provided the following reason for the rejection: ",
    "user_reject",
    true
)]
#[case::by_a_hook("", "hook", false)]
fn a_refusal_through_another_program_counts_if_it_is_the_users(
    #[case] preamble: &str,
    #[case] source: &str,
    #[case] is_restored: bool,
) {
    let (_repo, agent) = asked("Tidy the repository");
    let call =
        json!({"type": "tool_use", "id": "r", "name": "Bash", "input": {"command": "rm -r build"}});
    agent.record(&json!({"type": "assistant", "message": {"content": [call]}}));
    let text = format!("{preamble}Leave the build alone");
    agent.record(&json!({
        "type": "user",
        "message": {"content": [{"type": "tool_result", "tool_use_id": "r", "is_error": true, "content": text}]},
        "holdsPersonsWords": true,
        "permissionDecision": {"decision": "reject", "source": source},
    }));
    let restore = agent.compact().context;
    assert_eq!(
        restore.contains("- Leave the build alone (refusing"),
        is_restored,
        "{restore}"
    );
}

#[test]
fn an_answer_comes_with_its_question() {
    let (_repo, agent) = asked("Add a job queue");
    let questions = json!([{"question": "Which broker?", "options": [{"label": "Postgres"}]}]);
    let call = json!({"type": "tool_use", "id": "q", "name": "AskUserQuestion", "input": {"questions": questions}});
    agent.record(&json!({"type": "assistant", "message": {"content": [call]}}));
    let text = r#"Your questions have been answered: "Which broker?"="Postgres"."#;
    agent.record(&json!({
        "type": "user",
        "message": {"content": [{"type": "tool_result", "tool_use_id": "q", "content": text}]},
        "toolUseResult": {"questions": questions, "answers": {"Which broker?": "Postgres"}},
    }));
    agent.compact().tells("Postgres (asked: Which broker?)");
}

#[test]
fn yes_stands_only_with_the_question_that_it_answered() {
    let (_repo, agent) = asked("hi");
    agent.is_asked("Tidy the importer");
    agent.replies("Tidied.");
    agent.is_asked("ok");
    agent.replies("The old flag is unused. Shall I remove it?");
    agent.is_asked("yes");
    let restore = agent.compact().tells("- yes (asked: Shall I remove it?)");
    restore
        .tells("Tidy the importer")
        .never_tells("- ok")
        .never_tells("- hi");
}

#[test]
fn short_orders_outlast_later_requests_and_stay_in_order() {
    let (_repo, agent) = asked("Build the exporter");
    for request in [
        "never push",
        "no new deps",
        "不要改数据库",
        "Add CSV",
        "commit this",
        "Add JSON",
        "Add XML",
    ] {
        agent.is_asked(request);
    }
    let expected = "history, do not redo (automatic):\n- Build the exporter\n- never push\n- no new deps\n\
        - 不要改数据库\n- Add CSV\n- Add JSON\n\nLatest request (automatic):\n- Add XML";
    agent.compact().tells(expected);
}

#[test]
fn a_request_that_was_taken_back_is_gone() {
    const BAD: &str = "Drop the orders table";
    let repo = Sandbox::new();
    let claude = Agent::new(&repo, "claude");
    let say = |id: &str, parent: &str, text: &str| {
        let message = json!({"role": "user", "content": text});
        claude
            .record(&json!({"parentUuid": parent, "type": "user", "message": message, "uuid": id}));
    };
    say("1", "0", "Look at the schema");
    say("3", "2", BAD);
    claude.on("Stop");
    say("5", "2", "Add a column");

    let codex = Agent::of("codex", &repo, "codex");
    codex.is_asked_in_codex("Look at the schema");
    codex.is_asked_in_codex(BAD);
    codex.rolls_out(
        "event_msg",
        json!({"type": "thread_rolled_back", "num_turns": 1}),
    );
    codex.is_asked_in_codex("Add a column");

    let gemini = Agent::of("gemini", &repo, "gemini");
    let say = |id: &str, text: &str| {
        gemini.record(&json!({"id": id, "type": "user", "content": [{"text": text}]}))
    };
    say("1", "Look at the schema");
    say("2", BAD);
    gemini.record(&json!({"$rewindTo": "2"}));
    say("3", "Add a column");
    gemini.send("PreCompress", json!({"trigger": "manual"}));

    for restore in [claude.compact(), codex.compact(), gemini.on("BeforeAgent")] {
        restore
            .tells("Look at the schema")
            .tells("Add a column")
            .never_tells(BAD);
    }
}

#[test]
fn a_goal_is_the_task_until_it_is_reached() {
    let repo = Sandbox::new();
    let agent = Agent::of("codex", &repo, "a");
    agent.is_asked_in_codex("What does the Makefile do?");
    let set_goal = |status: &str| {
        let goal = json!({"objective": "Migrate every table to UUID keys", "status": status});
        agent.rolls_out(
            "event_msg",
            json!({"type": "thread_goal_updated", "goal": goal}),
        );
    };
    set_goal("active");
    agent
        .compact()
        .tells("Goal (automatic):\n- Migrate every table")
        .never_tells("Latest request");
    set_goal("complete");
    agent.compact().never_tells("Migrate");
}

#[test]
fn a_bare_slash_command_is_the_task() {
    let (_repo, agent) =
        asked("<command-message>audit</command-message>\n<command-name>/audit</command-name>");
    agent.replies("Which part, 1 or 2?");
    agent.is_asked("2");
    agent
        .compact()
        .tells("- /audit")
        .tells("- 2 (asked: Which part, 1 or 2?)");
}

#[test]
fn an_approved_plan_is_the_task_and_is_not_cut_while_there_is_room() {
    let context = "Refunds are slow because each one scans the ledger. ".repeat(18);
    let plan = format!("# Refunds\n{context}\n1. Index the ledger\n2. Batch the calls\n{context}");
    let (_repo, agent) = asked(&format!("Implement the following plan:\n\n{plan}"));
    agent
        .compact()
        .tells("Approved plan")
        .tells("1. Index the ledger 2. Batch the calls");
}

#[rstest]
fn only_a_plan_that_was_approved_is_restored(#[values(true, false)] is_approved: bool) {
    let (_repo, agent) = asked("Plan the move");
    let plan = json!({"plan": "Copy the rows, then switch"});
    if is_approved {
        agent.calls("ExitPlanMode", plan, "User has approved your plan.");
    } else {
        agent.is_refused("ExitPlanMode", plan, "Too risky");
    }
    let restore = agent.compact().context;
    assert_eq!(
        [
            restore.contains("Copy the rows"),
            restore.contains("Too risky")
        ],
        [is_approved, !is_approved]
    );
}

#[rstest]
fn an_instruction_after_a_pasted_log_is_kept(#[values(20, 5_000)] lines: usize) {
    let (_repo, agent) = asked("Fix the importer");
    let log = "row rejected: the date is not in the expected form\n".repeat(lines);
    agent.is_asked(&format!(
        "This is what it printed:\n{log}Show me a plan before you change anything."
    ));
    agent
        .compact()
        .tells("This is what it printed")
        .tells("Show me a plan before you change anything.");
}

#[rstest]
#[case(
    "<task-notification>\n<task-id>1</task-id>\n</task-notification>\nRead the output file: tasks/1.output"
)]
#[case("Operation stopped by hook: another session is active")]
#[case("[Request interrupted by user]")]
#[case("<ckpt-issue>The context was compacted.</ckpt-issue>")]
fn the_clients_own_text_is_not_the_users(#[case] text: &str) {
    let (_repo, agent) = asked("Fix the lexer");
    agent.is_asked(text);
    let restore = agent
        .compact()
        .tells("Latest request (automatic):\n- Fix the lexer");
    restore.never_tells("Earlier requests");
}

#[test]
fn another_client_that_is_told_to_carry_on_keeps_the_task() {
    let repo = Sandbox::new();
    repo.git(&["switch", "-qc", "refunds"]);
    let claude = Agent::new(&repo, "first");
    claude.is_asked("Make refunds idempotent");
    claude.shell().save(&["Add the key"]);
    claude.on("Stop");
    claude.on("SessionEnd");

    let codex = Agent::of("codex", &repo, "second");
    codex.is_asked_in_codex("carry on");
    codex.on("UserPromptSubmit");
    codex.shell().save(&["Test the key"]);
    codex
        .compact()
        .tells("Latest request (automatic):\n- Make refunds idempotent")
        .never_tells("carry on");
    repo.session("third")
        .run(&["recall"])
        .ok()
        .says("Make refunds idempotent");
}

#[test]
fn after_a_crash_the_latest_request_is_the_unfinished_one() {
    let repo = Sandbox::new();
    let killed = Agent::new(&repo, "first");
    killed.is_asked("Make refunds idempotent");
    killed.on("Stop");
    let next = Agent::new(&repo, "second");
    next.is_asked("Where were we with the payments?");
    next.on("UserPromptSubmit");
    next.shell()
        .run(&["recall"])
        .ok()
        .says("Latest request (automatic):\n- Make refunds idempotent")
        .never_says("Where were we");
}

#[test]
fn a_rewritten_transcript_counts_once() {
    let (_repo, agent) = asked("Fix the lexer");
    agent.is_asked("Then the parser");
    for tokens in [10_000, 45_000, 5_000] {
        agent.fills_context(tokens);
    }
    agent.on("PostToolUse").says_nothing();
    let records = fs::read_to_string(&agent.transcript).unwrap();
    fs::write(&agent.transcript, format!("{{}}\n{records}")).unwrap();
    agent.on("PostToolUse").says_nothing();
    agent.fills_context(25_000);
    agent.on("PostToolUse").tells("grown by 65000 tokens");
    let restore = agent
        .compact()
        .tells("redo (automatic):\n- Fix the lexer\n\nLatest");
    assert_eq!(restore.context.matches("Then the parser").count(), 1);
}

#[rstest]
#[case("What is the database password?", "Tr0ub4dor-x91")]
#[case(
    "Which API key shall I use?",
    "Use Tr0ub4dor-x91 for now, and then deploy it"
)]
#[case("Give me the password.", "Tr0ub4dor-x91")]
fn a_secret_that_was_asked_for_is_masked(
    #[case] question: &str,
    #[case] answer: &str,
    #[values(true, false)] is_by_tool: bool,
) {
    let (_repo, agent) = asked("Deploy the service");
    if is_by_tool {
        agent.answers(question, answer);
    } else {
        agent.replies(question);
        agent.on("Stop");
        agent.is_asked(answer);
    }
    agent.compact().tells("REDACTED").never_tells("Tr0ub4dor");
}

#[test]
fn codex_names_the_secret_by_the_id_of_its_question() {
    let repo = Sandbox::new();
    let agent = Agent::of("codex", &repo, "a");
    agent.is_asked_in_codex("Deploy the service");
    let answers = json!({"answers": {"db_password": {"answers": ["swordfish"]}, "region": {"answers": ["eu-west-1a"]}}});
    agent.calls_in_codex("request_user_input", json!({}), &answers.to_string());
    agent
        .compact()
        .tells("REDACTED (asked: db password)")
        .tells("eu-west-1a");
}

#[test]
fn choices_last_with_their_questions_and_a_go_ahead_does_not() {
    let (_repo, agent) = asked("Migrate the billing");
    for (question, answer) in [
        ("Shall I drop the old table?", "no"),
        ("Shall I reset the password?", "no"),
        ("Pick one:\n1. Postgres\n2. SQLite", "2"),
        ("Soll ich die Tests umschreiben?", "nein"),
        ("Shall I commit?", "yes"),
    ] {
        agent.replies(question);
        agent.is_asked(answer);
    }
    for call in ["git push", "rm -r data"] {
        agent.is_refused("Bash", json!({"command": call}), "not that");
    }
    agent.is_asked("Write the release notes");
    agent.compact().tells(
        "- no (asked: Shall I drop the old table?)\n\
         - no (asked: Shall I reset the password?)\n\
         - 2 (asked: 2. SQLite)\n\
         - nein (asked: Soll ich die Tests umschreiben?)\n\
         - not that (refusing: git push)\n\
         - not that (refusing: rm -r data)\n",
    );
}

#[test]
fn history_leaves_out_what_is_spent() {
    let (_repo, agent) =
        asked("Implement the following plan:\n\n# Faster refunds\n## Steps\nIndex the ledger");
    let log = "12:00:01 WARN pay/refund.py:31 retry=3\n".repeat(20);
    for request in [
        &log,
        "where is the ledger read?",
        "Add an index on the key",
        "Add an index on the key and the date",
        "Add CSV",
        "Add XML",
    ] {
        agent.is_asked(request);
    }
    agent
        .compact()
        .tells("- Faster refunds (6 requests ago; may be done)")
        .tells("redo (automatic):\n- Add an index on the key and the date\n- Add CSV\n");
}
