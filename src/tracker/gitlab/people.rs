//! Who people are on GitLab: their roles, and the ids by which they are assigned.

use std::borrow::Cow;
use std::time::Duration;

use gitlab::api::Endpoint;
use gitlab::api::common::NameOrId;
use gitlab::api::projects::members::AllProjectMembers;
use gitlab::api::users::Users;

use super::{GitLab, page_of, wire};
use crate::error::Result;
use crate::model::Account;
use crate::tracker::http::{PAGE_SIZE, Page, Reply, all_pages};
use crate::tracker::rest::{Rest, User};

const ID_LIFE: Duration = Duration::from_hours(24);

/// A project's members without their roles: the list that needs no token.
/// The `gitlab` crate has no endpoint for it.
struct ProjectUsers<'a>(NameOrId<'a>);

impl Endpoint for ProjectUsers<'_> {
    fn method(&self) -> http::Method {
        http::Method::GET
    }

    fn endpoint(&self) -> Cow<'static, str> {
        format!("projects/{}/users", self.0).into()
    }
}

impl GitLab {
    /// Whether `account` may push, by a direct or an inherited role. A reader
    /// with no token cannot see roles, and takes any member for a writer.
    pub(super) fn is_writer(&self, account: &Account) -> Result<bool> {
        if self.api().has_token()? {
            let member = self.find_member(account, |page| {
                let mut members = AllProjectMembers::builder();
                members.project(self.path()).query(account.as_str());
                self.client.send_with(members.build(), &page)
            })?;
            return Ok(member.iter().any(wire::Member::can_push));
        }
        let member = self.find_member(account, |mut page| {
            page.push(("search", account.to_string()));
            let users = Ok::<_, &str>(ProjectUsers(self.path().into()));
            self.client.send_with(users, &page)
        })?;
        Ok(!member.is_empty())
    }

    /// A search also matches parts of names, so only the exact login is kept.
    fn find_member(
        &self,
        account: &Account,
        search: impl Fn(Vec<(&'static str, String)>) -> Result<Reply> + Sync,
    ) -> Result<Vec<wire::Member>> {
        let mut members: Vec<wire::Member> = all_pages(|page| {
            let reply = search(page_of(page, PAGE_SIZE))?;
            let members = self.read_if_allowed(&reply)?.unwrap_or_default();
            Ok(Page::new(members, &reply))
        })?;
        members.retain(|member| member.is(account));
        Ok(members)
    }

    /// Notes the ids in a reply, which saves a round trip when one is assigned.
    pub(super) fn remember_ids(&self, users: &[User]) -> Result<()> {
        let cache = self.api().cache()?.within("user ids");
        for (account, id) in users.iter().filter_map(|user| user.account().zip(user.id)) {
            if cache.get(account.as_str()) != Some(id) {
                cache.put(account.as_str(), &id, ID_LIFE);
            }
        }
        Ok(())
    }

    /// Returns the ids of those of `accounts` that exist.
    pub(super) fn ids(&self, accounts: &[Account]) -> Result<Vec<u64>> {
        let cache = self.api().cache()?.within("user ids");
        let mut ids = Vec::new();
        for account in accounts {
            if let Some(id) = cache.get(account.as_str()) {
                ids.push(id);
                continue;
            }
            let search = Users::builder().username(account.as_str()).build();
            let reply = self.client.send(search)?;
            let users: Vec<User> = self.read_if_allowed(&reply)?.unwrap_or_default();
            self.remember_ids(&users)?;
            ids.extend(users.first().and_then(|user| u64::try_from(user.id?).ok()));
        }
        Ok(ids)
    }
}
