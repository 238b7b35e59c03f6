//! Runs one Gitea for all the tests of a process: SQLite, loopback only, offline.

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;

use crate::wire::Request;
use crate::{OWNER, READER, STRANGER, TEAMMATE};

/// A static is never dropped, so a shell ends Gitea and removes its files once our end of
/// its stdin closes. That holds even if the tests are killed.
const SUPERVISOR: &str =
    r#""$0" web >web.log 2>&1 & read -r _; kill -KILL $!; wait; rm -rf "$GITEA_WORK_DIR""#;

const SETTINGS: &str = "
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
; With the default of 2, parallel requests spend their time reopening the database.
MAX_IDLE_CONNS = 128
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
[server]
OFFLINE_MODE = true
DISABLE_SSH = true
HTTP_ADDR = 127.0.0.1
";

pub struct Process {
    pub port: u16,
    pub tokens: HashMap<&'static str, String>,
    pub read_only_token: String,
    _supervisor: Child,
}

impl Process {
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Process> = LazyLock::new(Process::start);
        &SHARED
    }

    fn start() -> Self {
        let binary = env::var_os("CKPT_TEST_GITEA").filter(|path| Path::new(path).is_file());
        let binary = binary
            .expect("CKPT_TEST_GITEA must name a gitea binary; `.ci/suites/gitea` installs one");
        let dir = tempfile::tempdir().expect("there is room for Gitea's files");
        let port = free_port();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n{SETTINGS}HTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n"
        );
        let conf = dir.path().join("custom/conf");
        fs::create_dir_all(&conf)
            .and_then(|()| fs::write(conf.join("app.ini"), settings))
            .expect("app.ini is writable");

        run(command(&binary, dir.path()).arg("migrate"));
        let tokens = [OWNER, TEAMMATE, READER, STRANGER]
            .map(|login| (login, add_user(&binary, dir.path(), login)));

        let read_only_token = token_in(&run(command(&binary, dir.path())
            .args([
                "admin",
                "user",
                "generate-access-token",
                "--username",
                OWNER,
            ])
            .args([
                "--token-name",
                "read-only",
                "--scopes",
                "read:issue,read:repository,read:user",
            ])));

        let dir = dir.keep();
        let mut shell = command(&"sh".into(), &dir);
        shell.args(["-c", SUPERVISOR]).arg(&binary);
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = Self {
            port,
            tokens: tokens.into(),
            read_only_token,
            _supervisor: shell.spawn().expect("sh starts"),
        };
        wait_until_ready(port, &dir);
        process
    }

    pub fn call(&self, login: &str, method: &str, route: &str, body: &Value) -> Value {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let request = Request::new(method, &format!("/api/v1{route}"), body);
        let request = request.with("authorization", format!("token {}", self.tokens[login]));
        let response = request.send(self.port).expect("Gitea answers");
        assert!(
            response.status < 300,
            "{method} {route}: {} {}",
            response.status,
            response.body
        );
        response.json()
    }
}

fn free_port() -> u16 {
    let address = TcpListener::bind(("127.0.0.1", 0)).and_then(|listener| listener.local_addr());
    address.expect("a loopback port is free").port()
}

fn command(program: &OsString, dir: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(env::var_os("PATH").map(|path| ("PATH", path)))
        .current_dir(dir);
    command
        .env("HOME", dir)
        .env("USER", "gitea")
        // Collect garbage less often: the tests are short of CPU, not of memory.
        .env("GOGC", "400")
        .env("GITEA_WORK_DIR", dir)
        .env("GITEA_CUSTOM", dir.join("custom"));
    command
}

fn run(command: &mut Command) -> String {
    let output = command.output().expect("the gitea binary runs");
    assert!(output.status.success(), "{command:?} failed: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Returns the new account's token. No account is a site administrator.
fn add_user(binary: &OsString, dir: &Path, login: &str) -> String {
    let printed = run(command(binary, dir)
        .args([
            "admin",
            "user",
            "create",
            "--username",
            login,
            "--email",
            &format!("{login}@example.com"),
        ])
        .args([
            "--random-password",
            "--must-change-password=false",
            "--admin=false",
            "--access-token",
        ]));
    token_in(&printed)
}

fn token_in(printed: &str) -> String {
    let token = printed
        .split_whitespace()
        .find(|word| word.len() == 40 && word.chars().all(|c| c.is_ascii_hexdigit()));
    token.expect("gitea prints the new token").into()
}

fn wait_until_ready(port: u16, dir: &Path) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !Request::new("GET", "/api/v1/version", "")
        .send(port)
        .is_ok_and(|reply| reply.status == 200)
    {
        let log = || fs::read_to_string(dir.join("web.log")).unwrap_or_default();
        assert!(Instant::now() < deadline, "Gitea did not start:\n{}", log());
        thread::sleep(Duration::from_millis(50));
    }
}
