//! GitHub's REST API, at `/` as on github.com and at `/api/v3` as on Enterprise Server.
//!
//! This file authenticates and routes. Shapes and statuses follow GitHub's OpenAPI
//! description, and the interop suite checks them against it.

mod comments;
mod issues;
mod labels;
mod people;
mod shapes;

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::BOT;
use crate::model::{Grant, Repo, Role};
use crate::paging::{Page, links};
use crate::wire::{Request, Response, reason, segments};
use crate::world::World;

const DOCS: &str = "https://docs.github.com/rest";
const API_VERSIONS: [&str; 2] = ["2022-11-28", "2026-03-10"];
const MAX_BODY_BYTES: usize = 65_536;

/// A refusal is the error, so that `?` can send it.
type Answer<T = Response> = Result<T, Response>;

/// One request being answered.
struct Call<'a> {
    world: &'a mut World,
    request: &'a Request,
    grant: Option<Grant>,
    origin: &'a str,
    api: String,
    /// The project, once the path has named one.
    repo_id: u64,
    /// The path after the project, still encoded.
    rest: String,
}

pub fn answer(world: &mut World, origin: &str, request: &Request) -> Response {
    let path = request
        .path
        .strip_prefix("/api/v3")
        .unwrap_or(&request.path);
    let api = format!(
        "{origin}{}",
        &request.path[..request.path.len() - path.len()]
    );
    let answer = authenticate(world, request).and_then(|grant| {
        Call {
            world,
            request,
            grant,
            origin,
            api,
            repo_id: 0,
            rest: String::new(),
        }
        .route(path)
    });
    conditional(request, answer.unwrap_or_else(|refusal| refusal))
}

pub fn failure(status: u16) -> Response {
    error(
        status,
        if status == 401 {
            "Bad credentials"
        } else {
            reason(status)
        },
    )
}

pub fn rate_limited() -> Response {
    error(403, "API rate limit exceeded for user ID 101.")
}

pub fn throttled(seconds: u64) -> Response {
    let message =
        "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
    error(429, message).with("retry-after", seconds)
}

pub fn unprocessable(words: &str) -> Response {
    invalid("IssueComment", "data", "unprocessable", words)
}

fn error(status: u16, message: &str) -> Response {
    Response::new(
        status,
        &json!({ "message": message, "documentation_url": DOCS, "status": status.to_string() }),
    )
}

fn invalid(resource: &str, field: &str, code: &str, message: &str) -> Response {
    let errors =
        [json!({ "resource": resource, "field": field, "code": code, "message": message })];
    Response::new(
        422,
        &json!({ "message": "Validation Failed", "errors": errors, "documentation_url": DOCS }),
    )
}

fn moved(status: u16, url: &str) -> Response {
    Response::new(
        status,
        &json!({ "message": "Moved Permanently", "url": url, "documentation_url": DOCS }),
    )
    .with("location", url)
}

fn authenticate(world: &World, request: &Request) -> Answer<Option<Grant>> {
    if request.header("user-agent").is_none_or(str::is_empty) {
        let text = "Request forbidden by administrative rules. Please make sure your request has a User-Agent header";
        return Err(Response::text(403, "text/html", text));
    }
    if request
        .header("x-github-api-version")
        .is_some_and(|v| !API_VERSIONS.contains(&v))
    {
        return Err(error(
            400,
            "The version in the X-GitHub-Api-Version header is not supported.",
        ));
    }
    // The docs give this status, and no text.
    if world.retired_version.is_some()
        && request.header("x-github-api-version") == world.retired_version.as_deref()
    {
        return Err(failure(410));
    }
    let Some(header) = request.header("authorization") else {
        return Ok(None);
    };
    let (scheme, token) = header.split_once(' ').unwrap_or_default();
    let known_scheme = ["bearer", "token"].contains(&scheme.to_ascii_lowercase().as_str());
    let grant = world.tokens.get(token).filter(|_| known_scheme);
    grant.cloned().map(Some).ok_or_else(|| failure(401))
}

/// Tags a successful read, and answers 304 if the client has it already.
fn conditional(request: &Request, response: Response) -> Response {
    if request.is_write() || response.status != 200 {
        return response;
    }
    let mut hasher = DefaultHasher::new();
    response.body.hash(&mut hasher);
    let tag = format!("W/\"{:x}\"", hasher.finish());
    let unchanged = request.header("if-none-match") == Some(&tag);
    if unchanged {
        Response::empty(304)
    } else {
        response
    }
    .with("etag", tag)
}

impl Call<'_> {
    fn route(&mut self, path: &str) -> Answer {
        let parts = segments(path);
        let parts: Vec<_> = parts.iter().map(String::as_str).collect();
        let (repo, rest) = match (self.request.method.as_str(), &parts[..]) {
            ("GET", ["user"]) => return self.current_user(),
            // Enterprise Server has this beside `/api/v3`, not below it.
            ("POST", ["api", "graphql"] | ["graphql"]) if self.api == self.origin => {
                return self.viewer();
            }
            (_, ["repos", owner, name, rest @ ..]) => {
                (self.world.repo_at(&format!("{owner}/{name}")), rest)
            }
            (_, ["repositories", id, rest @ ..]) => (
                id.parse().ok().and_then(|id| self.world.repos.get(&id)),
                rest,
            ),
            _ => return Err(failure(404)),
        };
        // A project that the caller may not read looks like one that does not exist.
        let repo = repo.filter(|repo| self.is_installation() || repo.readable_by(self.login()));
        let repo = repo.ok_or_else(|| failure(404))?;
        self.repo_id = repo.id;
        self.rest = path
            .split('/')
            .skip(1 + parts.len() - rest.len())
            .flat_map(|part| ["/", part])
            .collect();
        if parts[0] == "repos" && !repo.path.eq_ignore_ascii_case(&parts[1..3].join("/")) {
            let query = &self.request.target()[self.request.path.len()..];
            let status = if self.request.is_write() { 307 } else { 301 };
            return Err(moved(status, &(self.url_by_id() + query)));
        }
        if self.request.is_write() {
            self.allow_write()?;
        }
        self.route_in_repo(rest)
    }

    fn route_in_repo(&mut self, rest: &[&str]) -> Answer {
        match (self.request.method.as_str(), rest) {
            ("GET", []) => Ok(Response::new(200, &self.repo_json())),
            ("GET", ["assignees", login]) => self.check_assignee(login),
            ("GET", ["collaborators"]) => self.list_collaborators(),
            ("GET", ["collaborators", login, "permission"]) => self.permission(login),
            ("GET", ["labels"]) => Ok(self.page(&self.repo().labels, |name| self.label_json(name))),
            ("POST", ["labels"]) => self.create_label(),
            ("GET", ["labels", name]) => self.get_label(name),
            ("GET", ["issues"]) => self.list_issues(),
            ("POST", ["issues"]) => self.create_issue(),
            ("GET", ["issues", "comments"]) => self.list_repo_comments(),
            ("GET", ["issues", "comments", id]) => self.get_comment(id),
            ("PATCH", ["issues", "comments", id]) => self.edit_comment(id),
            ("DELETE", ["issues", "comments", id]) => self.delete_comment(id),
            ("GET", ["issues", number]) => Ok(self.issue_reply(200, self.locate(number)?)),
            ("PATCH", ["issues", number]) => self.update_issue(self.locate(number)?),
            ("GET", ["issues", number, "comments"]) => {
                self.list_comments(self.locate_here(number)?)
            }
            ("POST", ["issues", number, "comments"]) => {
                self.create_comment(self.locate_here(number)?)
            }
            ("GET", ["issues", number, "labels"]) => Ok(self.issue_labels(self.locate(number)?)),
            ("POST" | "PUT", ["issues", number, "labels"]) => self.add_labels(self.locate(number)?),
            ("DELETE", ["issues", number, "labels", name]) => {
                self.remove_label(self.locate(number)?, name)
            }
            ("POST" | "DELETE", ["issues", number, "assignees"]) => {
                self.change_assignees(self.locate_here(number)?)
            }
            _ => Err(failure(404)),
        }
    }

    fn allow_write(&self) -> Answer<()> {
        if self.signed_in()?.read_only {
            let holder = if self.is_installation() {
                "integration"
            } else {
                "personal access token"
            };
            let refusal = error(403, &format!("Resource not accessible by {holder}"));
            return Err(refusal.with("x-accepted-github-permissions", "issues=write"));
        }
        if self.repo().archived {
            return Err(error(403, "Repository was archived so is read-only."));
        }
        Ok(())
    }

    fn signed_in(&self) -> Answer<&Grant> {
        self.grant
            .as_ref()
            .ok_or_else(|| error(401, "Requires authentication"))
    }

    fn login(&self) -> Option<&str> {
        self.grant.as_ref().map(|grant| grant.login.as_str())
    }

    fn is_installation(&self) -> bool {
        self.login() == Some(BOT)
    }

    fn has(&self, role: Role) -> bool {
        self.is_installation()
            || self.login().and_then(|login| self.repo().role(login)) >= Some(role)
    }

    fn repo(&self) -> &Repo {
        &self.world.repos[&self.repo_id]
    }

    /// Returns the request's URL as redirects and page links spell it: by the project's id.
    fn url_by_id(&self) -> String {
        format!("{}/repositories/{}{}", self.api, self.repo_id, self.rest)
    }

    fn body(&self) -> Answer<Value> {
        serde_json::from_str(&self.request.body).map_err(|_| error(400, "Problems parsing JSON"))
    }

    /// Returns a query parameter that must be one of `allowed`, whose first is the default.
    fn choice(&self, name: &str, allowed: &[&'static str]) -> Answer<&'static str> {
        let Some(given) = self.request.param(name) else {
            return Ok(allowed[0]);
        };
        let known = allowed.iter().find(|choice| **choice == given);
        known
            .copied()
            .ok_or_else(|| invalid("Issue", name, "invalid", "is not a known value"))
    }

    fn since(&self) -> Answer<Timestamp> {
        let message = "The since parameter needs to be in ISO 8601 format: YYYY-MM-DDTHH:MM:SSZ";
        let since = self.request.param("since");
        since.map_or(Ok(Timestamp::MIN), |text| {
            text.parse().map_err(|_| error(422, message))
        })
    }

    fn page<T>(&self, items: &[T], show: impl Fn(&T) -> Value) -> Response {
        self.page_linking(items, show, true)
    }

    fn page_linking<T>(&self, items: &[T], show: impl Fn(&T) -> Value, to_last: bool) -> Response {
        let page = Page::of(self.request, 30, items.len());
        let response = Response::new(200, &page.cut(items).iter().map(show).collect());
        let pages = [
            ("prev", page.previous()),
            ("next", page.next()),
            (
                "last",
                Some(page.last).filter(|&last| to_last && last != page.number),
            ),
            ("first", page.previous().map(|_| 1)),
        ];
        match links(&self.url_by_id(), self.request, &pages) {
            header if header.is_empty() => response,
            header => response.with("link", header),
        }
    }
}

/// Returns a field that must be a string, if it is there. Null reads as empty.
fn text<'a>(body: &'a Value, field: &str) -> Answer<Option<&'a str>> {
    match body.get(field) {
        None => Ok(None),
        Some(Value::Null) => Ok(Some("")),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(error(
            422,
            &format!("Invalid request.\n\nFor 'properties/{field}', the value is not a string."),
        )),
    }
}

/// Returns a list of names, each a string or an object with a `name`, if it is there.
fn names(list: Option<&Value>) -> Answer<Option<Vec<String>>> {
    let name = |item: &Value| Some(item.get("name").unwrap_or(item).as_str()?.to_owned());
    let read = |list: &Value| {
        list.as_array()?
            .iter()
            .map(name)
            .collect::<Option<Vec<_>>>()
    };
    let refusal = || {
        error(
            422,
            "Invalid request.\n\nThe value is not an array of strings.",
        )
    };
    list.map(|list| read(list).ok_or_else(refusal)).transpose()
}

fn check_size(resource: &str, body: &str) -> Answer<()> {
    if body.len() > MAX_BODY_BYTES {
        return Err(invalid(
            resource,
            "body",
            "unprocessable",
            "Body is too long (maximum is 65536 characters)",
        ));
    }
    Ok(())
}
