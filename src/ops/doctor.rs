//! `doctor`: every check of the set-up, each with its fix. It saves nothing.

use jiff::Timestamp;
use serde::Serialize;

use super::destination::describe;
use super::{Outcome, Project};
use crate::clients::install::{Diagnosis, GENERIC, Program, Setup};
use crate::clients::{self, Client, InstallScope};
use crate::config;
use crate::engine::Services;
use crate::error::{Error, Kind, Result};
use crate::model::{Notice, Place, Remote};
use crate::store::{Activity, Entry};
use crate::system::disk;
use crate::text::{age, count};
use crate::tracker::Visibility;

#[derive(Debug, Serialize)]
pub struct DoctorReport {
    /// Whether nothing failed.
    pub ok: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Health,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Warn,
    Fail,
}

impl Check {
    fn new(name: &'static str, diagnosis: Diagnosis) -> Self {
        let (status, detail, fix) = match diagnosis {
            Diagnosis::Good(detail) => (Health::Ok, detail, None),
            Diagnosis::Doubtful(error) => (Health::Warn, error.message, Some(error.hint)),
            Diagnosis::Broken(error) => (Health::Fail, error.message, Some(error.hint)),
        };
        Self {
            name,
            status,
            detail,
            fix,
        }
    }
}

impl Project {
    pub fn doctor(&self) -> Outcome<DoctorReport> {
        self.outcome(|| {
            let mut checks = configuration(self);
            checks.push(Check::new("store", store(self)));
            let session = self.session().map(|session| session.to_string());
            checks.push(Check::new(
                "session",
                session.map_or_else(Diagnosis::Doubtful, Diagnosis::Good),
            ));
            // A broken config is reported above.
            if let Ok(services) = self.services() {
                checks.extend(self.waiting(|| destination(self, &services)));
            }
            let broken = |name, error| vec![Check::new(name, Diagnosis::Broken(error))];
            checks.extend(outbox(self).unwrap_or_else(|error| broken("outbox", error)));
            checks.extend(clients(self).unwrap_or_else(|error| broken("hooks", error)));
            let ok = checks.iter().all(|check| check.status != Health::Fail);
            Ok(DoctorReport { ok, checks })
        })
    }
}

fn doubt(message: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
    Diagnosis::Doubtful(Error::new(Kind::Config, message, fix))
}

fn configuration(project: &Project) -> Vec<Check> {
    let own = [
        project.store.home_dir().join(config::FILE),
        project.workspace.root().join(config::COMMITTED_FILE),
    ];
    let name = |path: std::path::PathBuf| {
        let state = if path.exists() { "" } else { " (absent)" };
        format!("{}{state}", project.shown(&path))
    };
    let files: Vec<_> = own
        .into_iter()
        .chain(config::user_file(&project.env))
        .map(name)
        .collect();
    let loaded = project
        .config()
        .and_then(|_| project.redactor().check())
        .map(|_| files.join(", "));
    let warnings = project
        .notices
        .take()
        .into_iter()
        .map(|notice| match notice {
            Notice::IgnoredSetting { problem, fix } => doubt(problem, fix),
            Notice::ChoreFailed(error) => Diagnosis::Doubtful(error),
            other => doubt(other.to_string(), "check that file"),
        });
    let findings = [loaded.map_or_else(Diagnosis::Broken, Diagnosis::Good)]
        .into_iter()
        .chain(warnings);
    findings
        .map(|finding| Check::new("config", finding))
        .collect()
}

fn store(project: &Project) -> Diagnosis {
    let home = project.store.home_dir();
    if project.store.is_overlay() {
        let message = format!(
            "{} is read-only here, so saves wait in the work tree",
            project.shown(home)
        );
        return doubt(message, "run `ckpt-issue sync` outside the sandbox");
    }
    match disk::check_writable(home) {
        Ok(()) => Diagnosis::Good(project.shown(home)),
        Err(error) => Diagnosis::Broken(error),
    }
}

fn destination(project: &Project, services: &Services<'_>) -> Vec<Check> {
    let check =
        |name, found: Result<Diagnosis>| Check::new(name, found.unwrap_or_else(Diagnosis::Broken));
    let place = match services.locator.destination() {
        Ok(place) => place,
        Err(error) => return vec![check("destination", Err(error))],
    };
    let writable = || services.trackers.open(&place).check_writable();
    let Place::Remote(remote) = &place else {
        // The store has a check of its own.
        let writable = services
            .config
            .local_dir
            .as_ref()
            .map_or(Ok(()), |_| writable());
        return vec![check(
            "destination",
            writable.map(|()| Diagnosis::Good(describe(&place))),
        )];
    };
    let (mut readers, mut token) = (
        readers(project, services, &place),
        token(project, services, remote),
    );
    if !project.options.offline {
        // An earlier failure is the cause of this one, so it stays.
        match writable() {
            Ok(()) => {}
            Err(error) if error.kind == Kind::Token && readers.is_ok() => {
                token = token.and(Err(error))
            }
            Err(error) => readers = readers.and(Err(error)),
        }
    }
    vec![check("destination", readers), check("token", token)]
}

/// Says who can read the project's issues.
fn readers(project: &Project, services: &Services<'_>, place: &Place) -> Result<Diagnosis> {
    if project.options.offline {
        return Ok(doubt(
            format!("{}, not checked", describe(place)),
            "run it without `--offline`",
        ));
    }
    let readers = match services.trackers.open(place).project()?.visibility {
        Visibility::Private => "private",
        Visibility::Internal => "open to every account there",
        Visibility::Public if services.config.allow_public => "public",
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

fn token(project: &Project, services: &Services<'_>, remote: &Remote) -> Result<Diagnosis> {
    let remotes = project.remotes(services.config, services.locator.clone(), services.deadline);
    let source = remotes.token_source(remote.service, &remote.api)?;
    let tracker = services.trackers.open(&Place::Remote(remote.clone()));
    match remotes.verify(remote.service, &remote.api, None) {
        Ok(Some(account)) if tracker.can_write(&account) == Ok(false) => Ok(doubt(
            format!(
                "from {source}, for {account}, whose checkpoints others ignore for want of write access"
            ),
            format!("have each of them add {account} to `trusted_authors`"),
        )),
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

fn outbox(project: &Project) -> Result<Vec<Check>> {
    let mut entries = project.store.outbox(None)?;
    let rejected: Vec<_> = entries
        .extract_if(.., |entry| entry.rejection().is_some())
        .collect();
    let waiting = format!("{} not delivered", count(entries.len(), "checkpoint"));
    let mut findings = match entries.iter().find_map(|entry| entry.problem.as_ref()) {
        _ if entries.is_empty() => Vec::new(),
        Some(problem) => vec![doubt(
            format!("{waiting}: {}", problem.message),
            &problem.hint,
        )],
        None => vec![doubt(waiting, "run `ckpt-issue sync`")],
    };
    for Entry { id, problem, .. } in rejected {
        findings.extend(problem.map(|problem| {
            doubt(
                format!("{id} was set aside: {}", problem.message),
                problem.hint,
            )
        }));
    }
    for file in project.store.damaged_entries()? {
        findings.push(doubt(
            format!(
                "a queued save was damaged, and is set aside as {}",
                project.shown(&file)
            ),
            "save again any notes that you can read in it, then remove it",
        ));
    }
    if findings.is_empty() {
        findings.push(Diagnosis::Good("empty".to_owned()));
    }
    Ok(findings
        .into_iter()
        .map(|finding| Check::new("outbox", finding))
        .collect())
}

fn clients(project: &Project) -> Result<Vec<Check>> {
    let env = &*project.env;
    let (program, root, home) = (Program::current(env)?, project.workspace.root(), env.home());
    let user = home.filter(|home| *home != root).map(InstallScope::User);
    let setup = |scope| Setup {
        scope,
        program: &program,
        env,
    };
    let scopes = [InstallScope::Project(root)].into_iter().chain(user);
    let setups: Vec<_> = scopes.map(setup).collect();
    let mut checks = Vec::new();
    for &client in clients::ALL {
        let (mut findings, mut hooks) = (Vec::new(), Vec::new());
        for installer in setups.iter().map(|setup| setup.of(client)) {
            findings.extend(installer.check(root, project.deadline()));
            hooks.extend(installer.registered_hooks());
        }
        let activity = Activity::load(&project.store, client.profile().name)?;
        // A plugin's hooks are in none of the files checked above, so recorded activity is the only
        // sign of them.
        if !findings.is_empty() || activity != Activity::default() {
            findings.extend(client.obstacles(&project.client_settings(), &hooks));
            findings.extend(history(project, client, &activity));
        }
        checks.extend(
            findings
                .into_iter()
                .map(|finding| Check::new(client.profile().name, finding)),
        );
    }
    let generic = setups.iter().flat_map(|setup| setup.check_generic());
    checks.extend(generic.map(|finding| Check::new(GENERIC, finding)));
    if checks.is_empty() {
        let names = clients::names();
        let (last, others) = names.split_last().expect("there are several clients");
        let fix = format!(
            "run `ckpt-issue init --client {}` or `{last}`",
            others.join("`, `")
        );
        checks.push(Check::new(
            "hooks",
            doubt("none are installed, so nothing is saved unasked", fix),
        ));
    }
    Ok(checks)
}

fn history(project: &Project, client: &dyn Client, activity: &Activity) -> Vec<Diagnosis> {
    let when = |time: Option<Timestamp>| {
        time.map_or("never".to_owned(), |time| {
            age(time, project.effects.clock.now())
        })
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
    if let Some(failure) = &activity.unread_transcript {
        let message = format!("{} (seen {})", failure.message, when(Some(failure.time)));
        findings.push(doubt(message, &failure.hint));
    }
    // Report the last failure only if no hook has saved since.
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
        let log = project.shown(&Activity::log_file(&project.store));
        findings.push(doubt(
            message,
            format!("{}; the log is {log}", failure.hint),
        ));
    }
    findings
}
