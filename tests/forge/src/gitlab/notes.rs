//! GitLab's notes, which need a token even on a public project.

use serde_json::json;

use super::{Answer, Call, error, failure, quick_actions};
use crate::model::{Comment, Kind, Role, Source};
use crate::wire::Response;

impl Call<'_> {
    pub(super) fn list_notes(&self, iid: u64) -> Answer {
        self.signed_in()?;
        let mut notes = self.world.listed_comments(self.repo_id, iid);
        match self.params.choice(
            "activity_filter",
            &["all_notes", "only_comments", "only_activity"],
        )? {
            "only_comments" => notes.retain(|note| note.source.is_person()),
            "only_activity" => notes.retain(|note| !note.source.is_person()),
            _ => {}
        }
        match self
            .params
            .choice("order_by", &["created_at", "updated_at"])?
        {
            "created_at" => notes.sort_by_key(|note| note.created_at),
            _ => notes.sort_by_key(|note| note.updated_at),
        }
        if self.params.choice("sort", &["desc", "asc"])? == "desc" {
            notes.reverse();
        }
        Ok(self.page(&notes, |note| {
            self.may_see_note(note).then(|| self.note_json(iid, note))
        }))
    }

    pub(super) fn get_note(&self, iid: u64, id: &str) -> Answer {
        self.signed_in()?;
        Ok(Response::new(
            200,
            &self.note_json(iid, self.find_note(iid, id)?),
        ))
    }

    pub(super) fn create_note(&mut self, iid: u64) -> Answer {
        if self.repo().issue(iid).locked && !self.has(Role::Read) {
            return Err(failure(403));
        }
        // System notes count towards the cap.
        if self.repo().thread(iid).len() >= self.world.comment_cap {
            return Err(rejected("base", "Maximum number of comments exceeded"));
        }
        let body = self.accept_text(iid)?;
        if body.is_empty() {
            return Ok(Response::new(
                202,
                &json!({ "commands_changes": {}, "summary": ["Commands applied"] }),
            ));
        }
        let author = self.signed_in()?;
        let note = self
            .world
            .add_comment(self.repo_id, iid, &author, &body, Source::Person);
        Ok(Response::new(201, &self.note_json(iid, &note)))
    }

    pub(super) fn edit_note(&mut self, iid: u64, id: &str) -> Answer {
        let id = self.find_editable(iid, id)?;
        let body = self.accept_text(iid)?;
        let note = self.world.edit_comment(self.repo_id, id, &body);
        Ok(Response::new(200, &self.note_json(iid, &note)))
    }

    pub(super) fn delete_note(&mut self, iid: u64, id: &str) -> Answer {
        let id = self.find_editable(iid, id)?;
        self.world.delete_comment(self.repo_id, id);
        Ok(Response::empty(204))
    }

    fn may_see_note(&self, note: &Comment) -> bool {
        match note.source {
            Source::Person | Source::System => true,
            Source::Internal => self.has(Role::Triage),
            Source::Hidden => false,
        }
    }

    fn find_note(&self, iid: u64, id: &str) -> Answer<&Comment> {
        let mut notes = self
            .repo()
            .thread(iid)
            .iter()
            .filter(|note| self.may_see_note(note));
        notes
            .find(|note| note.id.to_string() == id)
            .ok_or_else(|| error(404, "404 Note Not Found"))
    }

    fn find_editable(&self, iid: u64, id: &str) -> Answer<u64> {
        let note = self.find_note(iid, id)?;
        let allowed = self.has(Role::Maintain) || self.login() == Some(&note.author);
        if allowed && note.source.is_person() {
            Ok(note.id)
        } else {
            Err(failure(403))
        }
    }

    /// Checks the request's text, runs its quick actions, and returns what is left.
    fn accept_text(&mut self, iid: u64) -> Answer<String> {
        let text = self.params.require("body")?;
        if text.trim().is_empty() {
            return Err(rejected("note", "can't be blank"));
        }
        if text.chars().count() > 1_000_000 {
            return Err(rejected(
                "note",
                "is too long (maximum is 1000000 characters)",
            ));
        }
        let (body, commands) = quick_actions::extract(text);
        self.world.effects.scan(Kind::GitLab, &body);
        self.run_quick_actions(iid, &commands);
        Ok(body)
    }
}

pub(super) fn rejected(field: &str, complaint: &str) -> Response {
    error(
        400,
        format!("400 Bad request - Note {{:{field}=>[\"{complaint}\"]}}"),
    )
}
