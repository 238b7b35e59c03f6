//! Rules on a whole issue: its comments, its claim, and its place among the others.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::form::{check_checkpoint, check_secrets, resume_target};
use super::notes::check_summary;
use super::{Finding, Rule};
use crate::format::{body, parse, resume_command};
use crate::model::{Claim, Holder, Issue, IssueId, Post, Standing, Thread};
use crate::redact::Redactor;
use crate::text::{age, count};

/// What the rules know of one issue.
pub struct Facts<'a> {
    pub issue: &'a Issue,
    /// All of its comments.
    pub thread: &'a Thread,
    /// Whether an ID, as a person would type it, names this issue.
    pub is_named_by: &'a dyn Fn(&str) -> bool,
    pub redactor: &'a Redactor,
    pub now: Timestamp,
}

impl Facts<'_> {
    pub fn check(&self) -> Vec<Finding> {
        let mut findings = self.secrets();
        let claim = self.thread.claim.as_ref();
        if !self.issue.open {
            findings.extend(claim.map(closed_but_claimed));
        } else if self.thread.continued.is_none() {
            findings.extend(self.newest_checkpoint());
            findings.extend(check_summary(body::summary(&self.issue.body).as_deref()));
            findings.extend(self.untrusted_checkpoint());
            findings.extend(claim.and_then(|claim| self.contested(claim)));
            findings.extend(claim.and_then(|claim| self.stale(claim)));
        }
        findings
    }

    fn secrets(&self) -> Vec<Finding> {
        let check = |text: &str, place| check_secrets(text, place, self.redactor);
        let mut findings = check(&self.issue.title, "the title");
        findings.extend(check(&self.issue.body, "the body"));
        for post in &self.thread.posts {
            let found = check(&post.comment.body, "a comment").into_iter();
            findings.extend(found.map(|finding| on(post, finding)));
        }
        findings
    }

    fn newest_checkpoint(&self) -> Vec<Finding> {
        let id = &self.issue.at.id;
        let Some(post) = self.thread.newest() else {
            let fix = format!("run `ckpt-issue save --issue {id} \"NEXT STEP\"`");
            return vec![Rule::MissingCheckpoint.found("no trusted comment is a checkpoint", fix)];
        };
        let parsed = parse(&post.comment.body);
        let mut findings = check_checkpoint(&parsed);
        if crate::format::is_all_automatic(self.thread) {
            findings.retain(|finding| finding.rule != Rule::EmptyNextSteps);
            let fix =
                format!("run `ckpt-issue save --issue {id} \"NEXT STEP\"`, or close the issue");
            findings.push(
                Rule::OnlyAutomatic.found("only hooks have saved, so there are no notes", fix),
            );
        }
        if let Some(other) = resume_target(&parsed).filter(|target| !(self.is_named_by)(target)) {
            let cause = format!("the RESUME line names {other}, which is not this issue");
            let fix = format!(
                "save again, or change it to `{}`",
                resume_command(id.as_str())
            );
            findings.push(Rule::ResumeTarget.found(cause, fix));
        }
        findings
            .into_iter()
            .map(|finding| on(post, finding))
            .collect()
    }

    fn untrusted_checkpoint(&self) -> Option<Finding> {
        let later = self.thread.posts.iter().rev();
        let ignored: Vec<_> = later
            .take_while(|post| !post.is_checkpoint())
            .filter(|post| post.standing == Standing::Untrusted)
            .filter(|post| parse(&post.comment.body).is_checkpoint())
            .collect();
        let newest = ignored.first()?;
        let cause = format!(
            "recall ignores {} by someone without write access, the newest by {}",
            count(ignored.len(), "checkpoint"),
            author(newest),
        );
        let fix = "delete the comment, or add its author to `trusted_authors`";
        Some(on(newest, Rule::UntrustedCheckpoint.found(cause, fix)))
    }

    /// A lost race is settled once the holder has written again.
    fn contested(&self, claim: &Claim) -> Option<Finding> {
        let (post, marker) = (self.thread.posts.iter().rev())
            .filter_map(|post| Some((post, post.marker.as_ref()?)))
            .take_while(|(post, _)| !post.is_accepted())
            .find(|(post, marker)| post.standing == Standing::Void && !marker.event.releases())?;
        let (rival, holder) = (&marker.session, &claim.holder);
        let cause = format!(
            "session {rival} ({}) wrote while {holder} held the issue",
            author(post)
        );
        let fix = "in that session, run `ckpt-issue save --new`, or `--takeover` if it should hold the issue";
        Some(on(post, Rule::ContestedClaim.found(cause, fix)))
    }

    fn stale(&self, claim: &Claim) -> Option<Finding> {
        if !claim.is_stale(self.now) {
            return None;
        }
        let (holder, id) = (&claim.holder, &self.issue.at.id);
        let cause = format!(
            "{holder} holds the issue, but last wrote {}",
            age(claim.last_heard, self.now)
        );
        let fix = format!(
            "run `ckpt-issue release` in that session, or `ckpt-issue claim {id} --takeover`"
        );
        Some(Rule::StaleClaim.found(cause, fix))
    }
}

fn closed_but_claimed(claim: &Claim) -> Finding {
    Rule::ClosedButClaimed.found(
        format!("the issue is closed, but {} still holds it", claim.holder),
        "run `ckpt-issue release` in that session, or reopen the issue",
    )
}

/// Takes each issue's holder. Returns a finding, with the issue's index, for each issue whose
/// holder also holds another.
pub fn check_sessions(issues: &[(Option<&Holder>, &IssueId)]) -> Vec<(usize, Finding)> {
    let mut by_holder = BTreeMap::<_, Vec<_>>::new();
    for (index, (holder, _)) in issues.iter().enumerate() {
        if let Some(holder) = holder {
            by_holder.entry(holder.to_string()).or_default().push(index);
        }
    }
    let mut findings = Vec::new();
    for (holder, held) in by_holder.iter().filter(|(_, held)| held.len() > 1) {
        let ids = Vec::from_iter(held.iter().map(|&index| issues[index].1.as_str())).join(", ");
        let finding = Rule::MultipleIssuesPerSession.found(
            format!("{holder} holds {}: {ids}", count(held.len(), "open issue")),
            "release all but one, and give parallel sessions their own `--session` ids",
        );
        findings.extend(held.iter().map(|&index| (index, finding.clone())));
    }
    findings
}

fn on(post: &Post, finding: Finding) -> Finding {
    finding.at(post.comment.url.as_deref())
}

fn author(post: &Post) -> &str {
    let author = post.comment.author.as_ref();
    author.map_or("a deleted user", |author| author.as_str())
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use rstest::rstest;

    use super::*;
    use crate::lint::testing::{checkpoint, event, issue, names, redactor, save, thread, token};
    use crate::model::Event;

    fn lint(issue: &Issue, comments: &[(&str, String)], minutes_later: i64) -> String {
        let facts = Facts {
            issue,
            thread: &thread(comments),
            is_named_by: &|id| id == "7",
            redactor: &redactor(),
            now: Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes_later),
        };
        names(&facts.check())
    }

    #[rstest]
    #[case::saved(vec![("owner", save("a"))], "")]
    #[case::hand_written(vec![("owner", checkpoint("7", None))], "")]
    #[case::no_comment(vec![], "missing-checkpoint")]
    #[case::only_claimed(vec![("owner", event("a", Event::Claim))], "missing-checkpoint")]
    #[case::other_target(vec![("owner", checkpoint("8", None))], "resume-target")]
    #[case::other_target_before(vec![("owner", checkpoint("8", None)), ("owner", save("a"))], "")]
    #[case::stranger_last(vec![("owner", save("a")), ("stranger", save("b"))], "untrusted-checkpoint")]
    #[case::stranger_first(vec![("stranger", save("b")), ("owner", save("a"))], "")]
    #[case::stranger_talks(vec![("owner", save("a")), ("stranger", "+1".to_owned())], "")]
    #[case::race(vec![("owner", save("a")), ("owner", save("b"))], "contested-claim")]
    #[case::race_settled(vec![("owner", save("a")), ("owner", save("b")), ("owner", save("a"))], "")]
    #[case::handover(vec![("owner", save("a")), ("owner", event("a", Event::Release)), ("owner", save("b"))], "")]
    #[case::old_secret(vec![("stranger", token()), ("owner", save("a"))], "secret")]
    fn comments_fire_their_rule_or_none(
        #[case] comments: Vec<(&str, String)>,
        #[case] rules: &str,
    ) {
        assert_eq!(lint(&issue(), &comments, 0), rules);
    }

    #[test]
    fn a_claim_is_stale_after_four_hours_and_out_of_place_on_a_closed_issue() {
        let held = [("owner", save("a"))];
        let released = [("owner", save("a")), ("owner", event("a", Event::Release))];
        let closed = Issue {
            open: false,
            ..issue()
        };

        assert_eq!(lint(&issue(), &held, 239), "");
        assert_eq!(lint(&issue(), &held, 240), "stale-claim");
        assert_eq!(lint(&issue(), &released, 240), "");
        assert_eq!(lint(&closed, &held, 240), "closed-but-claimed");
        assert_eq!(lint(&closed, &released, 240), "");
    }

    #[test]
    fn the_issues_own_text_is_checked() {
        let (title, body) = (token(), "Auth.".to_owned());
        let weak = Issue {
            title,
            body,
            ..issue()
        };
        assert_eq!(
            lint(&weak, &[("owner", save("a"))], 0),
            "secret weak-summary"
        );
    }

    #[test]
    fn only_the_same_session_of_the_same_account_holds_too_many() {
        let threads = [
            ("owner", "a"),
            ("teammate", "a"),
            ("owner", "b"),
            ("owner", "a"),
        ]
        .map(|(author, session)| thread(&[(author, save(session))]));
        let ids = [1, 2, 3, 4].map(IssueId::from);

        let findings = check_sessions(&Vec::from_iter(
            threads.iter().map(Thread::holder).zip(&ids),
        ));

        let flagged = Vec::from_iter(findings.iter().map(|(index, _)| *index));
        assert_eq!(flagged, [0, 3]);
        assert_eq!(
            findings[0].1.cause,
            "session a (owner) holds 2 open issues: 1, 4"
        );
    }
}
