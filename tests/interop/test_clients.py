"""The services' own clients read from our servers, over TLS, what `ckpt-issue` posted."""

import json

from rig import CONTEXT, NEXT, Case, Clone, Json, Server

TITLE = "Refresh-token rotation"
REMARK = "Keep the old token valid for a minute"
REMARKS = 120


class Clients(Case):
    def post(self, server: Server) -> tuple[Clone, str]:
        """Saves after more than a page of comments. Returns the clone and the checkpoint's text."""
        server.control("add_issue", title=TITLE)
        for n in range(REMARKS):
            server.control("add_comment", issue=1, body=f"Remark {n}", author="reader")
        clone = self.clone(server, "owner", "first")
        clone.save(NEXT, "--context", CONTEXT, "--issue", "1")
        posted = clone.ckpt("recall", "--raw").strip()
        self.assertEqual(posted.splitlines()[0], "RESUME: ckpt-issue recall 1")
        effects = server.control("effects")
        self.assertEqual((effects["mentions"], effects["quick_actions"]), ([], []))
        return clone, posted

    def test_gh(self) -> None:
        github = self.forge("github", tls=True)
        clone, posted = self.post(github)
        env = {
            "GH_HOST": github.url.removeprefix("https://"),
            "GH_ENTERPRISE_TOKEN": github.tokens["teammate"],
        }

        def api(route: str, *args: str) -> Json:
            return json.loads(clone.run("gh", "api", f"repos/acme/api/{route}", *args, **env))

        [issue] = api("issues?labels=ckpt-issue,in-progress&assignee=owner")
        self.assertEqual((issue["title"], issue["state"]), (TITLE, "open"))
        comments = api("issues/1/comments", "--paginate")
        self.assertEqual(len(comments), issue["comments"])
        self.assertGreater(len(comments), REMARKS)
        self.assertEqual([each["body"].strip() for each in comments].count(posted), 1)

        api("issues/1/comments", "--raw-field", f"body={REMARK}")
        self.assertIn(REMARK, clone.ckpt("recall"))

    def test_glab(self) -> None:
        gitlab = self.forge("gitlab", tls=True)
        clone, posted = self.post(gitlab)
        env = {"GITLAB_HOST": gitlab.url, "GITLAB_TOKEN": gitlab.tokens["teammate"]}

        def glab(*args: str) -> str:
            return clone.run("glab", *args, **env)

        # These commands decode into GitLab's own Go types, so a field of the wrong shape fails.
        repo = ("--repo", f"{gitlab.url}/{gitlab.project}")
        filters = ("--label", "ckpt-issue,in-progress", "--assignee", "owner")
        [issue] = json.loads(glab("issue", "list", *repo, *filters, "--output", "json"))
        self.assertEqual((issue["title"], issue["state"]), (TITLE, "opened"))
        last_page = ("--comments", "--per-page", "100", "--page", "2")
        view = json.loads(glab("issue", "view", "1", *repo, *last_page, "--output", "json"))
        self.assertIn(posted, [note["body"] for note in view["Notes"]])

        route = "projects/acme%2Fplatform%2Fapi/issues/1/notes"
        lines = glab("api", route, "--paginate", "--output", "ndjson").splitlines()
        bodies = [note["body"] for note in map(json.loads, lines) if not note["system"]]
        self.assertEqual(len(bodies), issue["user_notes_count"])
        self.assertGreater(len(bodies), REMARKS)
        self.assertEqual(bodies.count(posted), 1)

        glab("issue", "note", "1", *repo, "--message", REMARK)
        self.assertIn(REMARK, clone.ckpt("recall"))

    def test_a_token_that_glab_stores_under_no_host_stays_home(self) -> None:
        gitlab = self.forge("gitlab")
        clone = self.clone(gitlab, "owner", "first")
        token = clone.env.pop("CKPT_ISSUE_TOKEN")
        clone.run("glab", "config", "set", "--global", "token", token)

        clone.ckpt("save", NEXT, code=4)
        self.assertNotIn(token, json.dumps(gitlab.control("log")))

        clone.run("glab", "config", "set", "--global", "host", gitlab.url.removeprefix("http://"))
        clone.ckpt("sync")
        self.assertEqual(len(gitlab.control("issues")), 1)
