//! Keeps the MCP server from being a way out of its caller's sandbox.

use super::Project;
use crate::error::{Error, Kind, Result};
use crate::model::{IssueRef, Place};

impl Project {
    /// Refuses the URL of another project's issue from an agent in a sandbox, which would otherwise
    /// gain a way to any host.
    pub fn check_sandbox_allows(&self, issue: &str) -> Result<()> {
        let caller = self.options.caller.as_ref();
        let is_confined = caller
            .and_then(|caller| caller.client)
            .is_some_and(|client| client.profile().mcp.is_outside_sandbox);
        if !is_confined || !issue.contains('/') {
            return Ok(());
        }
        let locator = self.services()?.locator;
        let own_page = |home| {
            let number: u64 = issue.rsplit('/').next()?.parse().ok()?;
            locator.url(&IssueRef {
                place: Place::Remote(home),
                id: number.into(),
            })
        };
        match locator.home()?.and_then(own_page) {
            Some(page) if page.eq_ignore_ascii_case(issue) => Ok(()),
            _ => Err(Error::new(
                Kind::Usage,
                "from a sandbox, a tool reaches only this project's issues",
                "give the issue's number, or ask the user to run the command for another project",
            )),
        }
    }
}
