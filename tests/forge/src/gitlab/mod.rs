//! GitLab's REST API at `/api/v4`, after its docs and `lib/api` in its source.
//!
//! This file authenticates and routes.

mod issues;
mod notes;
mod params;
mod people;
mod quick_actions;
mod shapes;

use serde_json::{Value, json};

use self::params::Params;
use crate::BOT;
use crate::model::{Grant, Repo, Role};
use crate::paging::{Page, links};
use crate::wire::{Request, Response, reason, segments};
use crate::world::World;

/// A refusal is the error, so that `?` can send it.
type Answer<T = Response> = Result<T, Response>;

/// One request being answered.
struct Call<'a> {
    world: &'a mut World,
    request: &'a Request,
    params: Params,
    grant: Option<Grant>,
    origin: &'a str,
    /// The project, once the path has named one.
    repo_id: u64,
}

pub fn answer(world: &mut World, origin: &str, request: &Request) -> Response {
    let answer = authenticate(world, request).and_then(|grant| {
        Call {
            world,
            request,
            params: Params::read(request)?,
            grant,
            origin,
            repo_id: 0,
        }
        .route()
    });
    answer.unwrap_or_else(|refusal| refusal)
}

pub fn failure(status: u16) -> Response {
    error(status, format!("{status} {}", reason(status)))
}

pub fn rate_limited(seconds: i64) -> Response {
    Response::text(429, "text/plain", "Retry later\n")
        .with("retry-after", seconds)
        .with("ratelimit-name", "throttle_authenticated_api")
}

pub fn spam() -> Response {
    notes::rejected("base", "Your comment has been recognized as spam")
}

/// The message is a sentence, or an object from field to complaints.
fn error(status: u16, message: impl Into<Value>) -> Response {
    Response::new(status, &json!({ "message": message.into() }))
}

/// The web framework's own refusals use another key.
fn framework_error(status: u16, text: &str) -> Response {
    Response::new(status, &json!({ "error": text }))
}

fn no_route() -> Response {
    framework_error(404, "404 Not Found")
}

fn authenticate(world: &World, request: &Request) -> Answer<Option<Grant>> {
    let bearer = request
        .header("authorization")
        .and_then(|value| value.strip_prefix("Bearer "));
    let Some(token) = request
        .header("private-token")
        .or(bearer)
        .or(request.header("job-token"))
    else {
        return Ok(None);
    };
    let grant = world
        .tokens
        .get(token)
        .filter(|grant| grant.login != BOT)
        .ok_or_else(|| failure(401))?;
    if grant.read_only && request.is_write() {
        let refusal = json!({
            "error": "insufficient_scope",
            "error_description": "The request requires higher privileges than provided by the access token.",
            "scope": "api",
        });
        return Err(Response::new(403, &refusal));
    }
    Ok(Some(grant.clone()))
}

impl Call<'_> {
    fn route(&mut self) -> Answer {
        let parts = segments(&self.request.path);
        let parts: Vec<_> = parts.iter().map(String::as_str).collect();
        if self.request.is_write() {
            self.signed_in()?;
        }
        match (self.request.method.as_str(), &parts[..]) {
            ("GET", ["api", "v4", "user"]) => self.current_user(),
            ("GET", ["api", "v4", "users"]) => self.find_users(),
            (_, ["api", "v4", "projects", project, rest @ ..]) => {
                // A path whose slashes were not encoded matches no route.
                if !matches!(rest, [] | ["issues" | "labels" | "members" | "users", ..]) {
                    return Err(no_route());
                }
                self.enter(project)?;
                self.route_in_project(rest)
            }
            _ => Err(no_route()),
        }
    }

    /// Finds the project that an id or a path names.
    fn enter(&mut self, project: &str) -> Answer<()> {
        let id = project.parse::<u64>().ok();
        let repo = id.map_or_else(
            || self.world.repo_at(project),
            |id| self.world.repos.get(&id),
        );
        let repo = repo.filter(|repo| repo.readable_by(self.login()));
        let repo = repo.ok_or_else(|| error(404, "404 Project Not Found"))?;
        if id.is_none() && !repo.path.eq_ignore_ascii_case(project) {
            if self.request.is_write() {
                return Err(error(
                    405,
                    "Non GET methods are not allowed for moved projects",
                ));
            }
            let old = self.request.path.split('/').nth(4).unwrap_or_default();
            let target = self.request.target().replacen(old, &repo.id.to_string(), 1);
            let url = format!("{}{target}", self.origin);
            let text = format!("This resource has been moved permanently to {url}.");
            return Err(Response::text(301, "text/plain", &text).with("location", url));
        }
        if self.request.is_write() && repo.archived {
            return Err(failure(403));
        }
        self.repo_id = repo.id;
        Ok(())
    }

    fn route_in_project(&mut self, rest: &[&str]) -> Answer {
        match (self.request.method.as_str(), rest) {
            ("GET", []) => Ok(Response::new(200, &self.project_json())),
            ("GET", ["users"]) => Ok(self.list_project_users()),
            ("GET", ["members"]) => self.list_members(false),
            ("GET", ["members", "all"]) => self.list_members(true),
            ("GET", ["members", "all", id]) => self.get_member(id, true),
            ("GET", ["members", id]) => self.get_member(id, false),
            ("GET", ["labels"]) => {
                Ok(self.page(&self.repo().labels, |name| Some(self.label_json(name))))
            }
            ("POST", ["labels"]) => self.create_label(),
            ("GET", ["issues"]) => self.list_issues(),
            ("POST", ["issues"]) => self.create_issue(),
            ("GET", ["issues", iid]) => Ok(self.issue_reply(200, self.locate(iid)?)),
            ("PUT", ["issues", iid]) => self.update_issue(self.locate(iid)?),
            ("GET", ["issues", iid, "notes"]) => self.list_notes(self.locate(iid)?),
            ("POST", ["issues", iid, "notes"]) => self.create_note(self.locate(iid)?),
            ("GET", ["issues", iid, "notes", id]) => self.get_note(self.locate(iid)?, id),
            ("PUT", ["issues", iid, "notes", id]) => self.edit_note(self.locate(iid)?, id),
            ("DELETE", ["issues", iid, "notes", id]) => self.delete_note(self.locate(iid)?, id),
            _ => Err(no_route()),
        }
    }

    fn signed_in(&self) -> Answer<String> {
        self.login().map(str::to_owned).ok_or_else(|| failure(401))
    }

    fn login(&self) -> Option<&str> {
        self.grant.as_ref().map(|grant| grant.login.as_str())
    }

    fn has(&self, role: Role) -> bool {
        self.login().and_then(|login| self.repo().role(login)) >= Some(role)
    }

    fn repo(&self) -> &Repo {
        &self.world.repos[&self.repo_id]
    }

    /// Items that `show` refuses are left out after the page is cut, so it may come back short.
    fn page<T>(&self, items: &[T], show: impl Fn(&T) -> Option<Value>) -> Response {
        let page = Page::of(self.request, 20, items.len());
        let pages = [
            ("prev", page.previous()),
            ("next", page.next()),
            ("first", Some(1)),
            ("last", Some(page.last)),
        ];
        let or_blank = |page: Option<usize>| page.map(|n| n.to_string()).unwrap_or_default();
        Response::new(200, &page.cut(items).iter().filter_map(show).collect())
            .with(
                "link",
                links(
                    &format!("{}{}", self.origin, self.request.path),
                    self.request,
                    &pages,
                ),
            )
            .with("x-page", page.number)
            .with("x-per-page", page.size)
            .with("x-next-page", or_blank(page.next()))
            .with("x-prev-page", or_blank(page.previous()))
            .with("x-total", page.total)
            .with("x-total-pages", page.last)
    }
}
