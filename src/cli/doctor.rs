//! `doctor`: every check of the set-up, each with its fix. It saves nothing.

use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::app::App;
use super::destination::describe;
use super::output;
use super::output::{BAD, DIM, GOOD, WARNING, styled};
use super::spinner::while_waiting;
use super::trackers::Trackers;
use crate::agent::Activity;
use crate::clients::install::{Diagnosis, Installer, Program};
use crate::clients::{self, Client, InstallScope};
use crate::config;
use crate::engine::Engine;
use crate::error::{Error, Kind, Result};
use crate::model::{Place, Remote};
use crate::store::Store;
use crate::system::clock::{Clock, SystemClock};
use crate::system::env::Env;
use crate::text::{age, count, printable};
use crate::tracker::Visibility;

/// What was checked, and what was found.
type Check = (&'static str, Diagnosis);

pub fn run(app: &App) -> ExitCode {
    let mut checks = configuration(app);
    checks.push(("store", store(app)));
    let session = app.session().map(|session| session.to_string());
    checks.push((
        "session",
        session.map_or_else(Diagnosis::Doubtful, Diagnosis::Good),
    ));
    // A broken config is reported above.
    if let Ok(engine) = app.engine() {
        checks.extend(while_waiting(|| destination(app, &engine)));
    }
    checks.push(("outbox", outbox(app).unwrap_or_else(Diagnosis::Broken)));
    checks.extend(clients(app).unwrap_or_else(|error| vec![("hooks", Diagnosis::Broken(error))]));

    let is_ok = !checks
        .iter()
        .any(|(_, finding)| matches!(finding, Diagnosis::Broken(_)));
    if app.global.json {
        output::json(
            &json!({ "ok": is_ok, "checks": checks.iter().map(to_json).collect::<Value>() }),
        );
    } else {
        checks.iter().for_each(print);
    }
    ExitCode::from(if is_ok { 0 } else { Kind::Failure.exit_code() })
}

fn doubt(message: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
    Diagnosis::Doubtful(Error::new(Kind::Config, message, fix))
}

fn store_home(app: &App) -> std::path::PathBuf {
    Store::home(app.workspace.root(), app.workspace.common_dir())
}

fn configuration(app: &App) -> Vec<Check> {
    let own = [
        store_home(app).join(config::FILE),
        app.workspace.root().join(config::COMMITTED_FILE),
    ];
    let name = |path: std::path::PathBuf| {
        let state = if path.exists() { "" } else { " (absent)" };
        format!("{}{state}", shown(app, &path))
    };
    let files: Vec<_> = own
        .into_iter()
        .chain(config::user_file())
        .map(name)
        .collect();
    let loaded = app
        .config()
        .and_then(|_| app.redactor())
        .map(|_| files.join(", "));
    // A warning ends in its own advice.
    let warnings =
        app.store
            .take_warnings()
            .into_iter()
            .map(|warning| match warning.rsplit_once("; ") {
                Some((message, fix)) => doubt(message, fix),
                None => doubt(warning, "check that file"),
            });
    let findings = [loaded.map_or_else(Diagnosis::Broken, Diagnosis::Good)]
        .into_iter()
        .chain(warnings);
    findings.map(|finding| ("config", finding)).collect()
}

fn store(app: &App) -> Diagnosis {
    let home = store_home(app);
    if app.store.is_overlay() {
        let message = format!(
            "{} is read-only here, so saves wait in the work tree",
            shown(app, &home)
        );
        return doubt(message, "run `ckpt-issue sync` outside the sandbox");
    }
    let existing = if home.is_dir() {
        &home
    } else {
        app.workspace.root()
    };
    match tempfile::tempfile_in(existing) {
        Ok(_) => Diagnosis::Good(shown(app, &home)),
        Err(cause) => Diagnosis::Broken(Error::io("write", &home, &cause)),
    }
}

fn destination(app: &App, engine: &Engine<'_>) -> Vec<Check> {
    match engine.locator.destination() {
        Err(error) => vec![("destination", Diagnosis::Broken(error))],
        Ok(place @ Place::Local) => vec![("destination", Diagnosis::Good(describe(&place)))],
        Ok(Place::Remote(remote)) => vec![
            (
                "destination",
                project(app, engine, &Place::Remote(remote.clone()))
                    .unwrap_or_else(Diagnosis::Broken),
            ),
            (
                "token",
                token(app, engine, &remote).unwrap_or_else(Diagnosis::Broken),
            ),
        ],
    }
}

fn project(app: &App, engine: &Engine<'_>, place: &Place) -> Result<Diagnosis> {
    if app.global.offline {
        return Ok(doubt(
            format!("{}, not checked", describe(place)),
            "run it without `--offline`",
        ));
    }
    let project = engine.trackers.connect(place)?.project()?;
    let readers = match project.visibility {
        Visibility::Private => "private",
        Visibility::Internal => "open to every account there",
        Visibility::Public if engine.config.allow_public => "public",
        Visibility::Public => {
            let message = format!("{} is public, so nothing is posted there", describe(place));
            return Err(Error::new(
                Kind::Consent,
                message,
                "run `ckpt-issue init --allow-public`, or choose a private project",
            ));
        }
    };
    Ok(Diagnosis::Good(format!("{}, {readers}", describe(place))))
}

fn token(app: &App, engine: &Engine<'_>, remote: &Remote) -> Result<Diagnosis> {
    let remotes =
        Trackers::new(app, engine.config, engine.locator.clone(), engine.deadline).open_remotes();
    let source = remotes.token_source(remote.service, &remote.api)?;
    match remotes.verify(remote.service, &remote.api, None) {
        Ok(Some(account)) => Ok(Diagnosis::Good(format!("from {source}, for {account}"))),
        Ok(None) => Ok(Diagnosis::Good(format!(
            "from {source}, with no account of its own"
        ))),
        Err(error) if error.kind.is_transient() => {
            Ok(doubt(format!("from {source}, not checked"), error.hint))
        }
        Err(error) => Err(error),
    }
}

fn outbox(app: &App) -> Result<Diagnosis> {
    let entries = app.store.outbox(None)?;
    let waiting = format!("{} not delivered", count(entries.len(), "checkpoint"));
    Ok(
        match entries.iter().find_map(|entry| entry.problem.as_ref()) {
            _ if entries.is_empty() => Diagnosis::Good("empty".to_owned()),
            Some(problem) => doubt(format!("{waiting}: {}", problem.message), &problem.hint),
            None => doubt(waiting, "run `ckpt-issue sync`"),
        },
    )
}

fn clients(app: &App) -> Result<Vec<Check>> {
    let env = Env::of_process();
    let (program, root, home) = (Program::current(&env)?, app.workspace.root(), env.home());
    let user = home.filter(|home| *home != root).map(InstallScope::User);
    let mut checks = Vec::new();
    for &client in clients::ALL {
        let check = |scope| {
            Installer {
                client,
                scope,
                program: &program,
                env: &env,
            }
            .check(root, app.deadline())
        };
        let mut findings: Vec<_> = [InstallScope::Project(root)]
            .into_iter()
            .chain(user)
            .flat_map(check)
            .collect();
        let activity = Activity::load(&app.store, client)?;
        // Hooks that a plugin provides show only by what they did.
        if !findings.is_empty() || activity != Activity::default() {
            findings.extend(history(app, client, &activity));
        }
        checks.extend(
            findings
                .into_iter()
                .map(|finding| (client.profile().name, finding)),
        );
    }
    if checks.is_empty() {
        let names = clients::names();
        let (last, others) = names.split_last().expect("there are several clients");
        let fix = format!(
            "run `ckpt-issue init --client {}` or `{last}`",
            others.join("`, `")
        );
        checks.push((
            "hooks",
            doubt("none are installed, so nothing is saved unasked", fix),
        ));
    }
    Ok(checks)
}

fn history(app: &App, client: &dyn Client, activity: &Activity) -> Vec<Diagnosis> {
    let when = |time: Option<Timestamp>| {
        time.map_or("never".to_owned(), |time| age(time, SystemClock.now()))
    };
    let times = format!(
        "last save: {}; last restore: {}",
        when(activity.last_save),
        when(activity.last_restore)
    );
    let mut findings = vec![if *activity == Activity::default() {
        let profile = client.profile();
        let approval = profile
            .approval
            .map(|step| format!("; {step}"))
            .unwrap_or_default();
        doubt(
            times,
            format!("start a new session of {} here{approval}", profile.title),
        )
    } else {
        Diagnosis::Good(times)
    }];
    // A failure that a later save has outlived is only history.
    if let Some(failure) = activity
        .last_failure
        .as_ref()
        .filter(|failure| Some(failure.time) >= activity.last_save)
    {
        let message = format!(
            "{} failed {}: {}",
            failure.event,
            when(Some(failure.time)),
            failure.message
        );
        let log = shown(app, &Activity::log_file(&app.store));
        findings.push(doubt(
            message,
            format!("{}; the log is {log}", failure.hint),
        ));
    }
    findings
}

fn shown(app: &App, path: &Path) -> String {
    app.relative(path)
        .unwrap_or_else(|| path.display().to_string())
}

/// Returns a finding's status, detail and fix.
fn parts(finding: &Diagnosis) -> (&'static str, &str, Option<&str>) {
    match finding {
        Diagnosis::Good(detail) => ("ok", detail, None),
        Diagnosis::Doubtful(error) => ("warn", &error.message, Some(&error.hint)),
        Diagnosis::Broken(error) => ("fail", &error.message, Some(&error.hint)),
    }
}

fn to_json((name, finding): &Check) -> Value {
    let (status, detail, fix) = parts(finding);
    json!({ "name": name, "status": status, "detail": detail, "fix": fix })
}

fn print((name, finding): &Check) {
    let (status, detail, fix) = parts(finding);
    let style = match finding {
        Diagnosis::Good(_) => GOOD,
        Diagnosis::Doubtful(_) => WARNING,
        Diagnosis::Broken(_) => BAD,
    };
    output::say(&format!(
        "{}  {name:11}  {}",
        styled(style, &format!("{status:4}")),
        printable(detail)
    ));
    if let Some(fix) = fix {
        output::say(&format!(
            "{:19}{} {}",
            "",
            styled(DIM, "fix:"),
            printable(fix)
        ));
    }
}
