"""What `ckpt-issue` sends, and what our GitHub server answers, is what GitHub describes."""

import copy
import json

import openapi
from rig import Case, Json, Server, send

REPO = "/repos/acme/api"


class Conformance(Case):
    def assert_conforms(self, github: Server) -> set[str]:
        """Checks the server's whole log, and returns the operations in it."""
        # The description covers the REST API only.
        log = [each for each in github.control("log") if each["request"]["path"] != "/api/graphql"]
        self.assertEqual(sorted({fault for each in log for fault in openapi.faults(each)}), [])
        return {openapi.description().find(each["request"])[0]["operationId"] for each in log}

    def test_every_route_of_the_server(self) -> None:
        github = self.forge("github")
        github.control("add_project", path="acme/web")
        for title in ("Kept", "Deleted", "Moved"):
            github.control("add_issue", title=title, author="ghost")
        github.control("add_pull_request", title="Pull")
        github.control("delete", issue=2)
        github.control("transfer", issue=3, to="acme/web")
        comment = f"/issues/comments/{github.control('add_comment', issue=1, body='Hi')}"
        github.control("add_comment", issue=1, body="Gone", author="ghost")
        issue = {"title": "T", "body": "B", "labels": ["a"], "assignees": ["owner"]}
        calls = [
            (200, "GET", "", None),
            (200, "GET", "/collaborators", None),
            (200, "GET", "/collaborators/stranger/permission", None),
            (404, "GET", "/collaborators/nobody/permission", None),
            (201, "POST", "/labels", {"name": "a", "color": "ededed"}),
            (422, "POST", "/labels", {"name": "A"}),
            (200, "GET", "/labels", None),
            (200, "GET", "/labels/a", None),
            (201, "POST", "/issues", issue),
            (422, "POST", "/issues", {"title": "T" * 257}),
            (200, "GET", "/issues?state=all", None),
            (200, "GET", "/issues/1", None),
            (410, "GET", "/issues/2", None),
            (301, "GET", "/issues/3", None),
            (404, "GET", "/issues/99", None),
            (200, "PATCH", "/issues/1", {"state": "closed"}),
            (200, "POST", "/issues/1/labels", {"labels": ["in progress"]}),
            (200, "PUT", "/issues/1/labels", {"labels": ["a", "b"]}),
            (200, "GET", "/issues/1/labels", None),
            (200, "DELETE", "/issues/1/labels/a", None),
            (404, "DELETE", "/issues/1/labels/a", None),
            (201, "POST", "/issues/1/assignees", {"assignees": ["teammate"]}),
            (200, "DELETE", "/issues/1/assignees", {"assignees": ["teammate"]}),
            (201, "POST", "/issues/1/comments", {"body": "B"}),
            (422, "POST", "/issues/1/comments", {"body": "B" * 65_537}),
            (200, "GET", "/issues/1/comments", None),
            (410, "GET", "/issues/2/comments", None),
            (200, "GET", "/issues/comments", None),
            (200, "GET", comment, None),
            (200, "PATCH", comment, {"body": "Edited"}),
            (204, "DELETE", comment, None),
        ]
        for status, method, route, body in calls:
            reply = send(method, github.url + REPO + route, body, github.tokens["owner"])
            self.assertEqual(reply[0], status, f"{method} {route}")
        for role, status in (("owner", 200), ("stranger", 200), ("installation", 403)):
            self.assertEqual(
                send("GET", f"{github.api_url}/user", None, github.tokens[role])[0],
                status,
            )
        self.assert_conforms(github)

    def test_the_life_of_an_issue(self) -> None:
        github = self.forge("github")
        issue = self.hand_over(github)
        self.clone(github, "read_only_installation", "ci").ckpt("recall", issue)
        expected = {
            "issues/create",
            "issues/update",
            "issues/create-comment",
            "issues/update-comment",
            "issues/list-comments",
        }
        self.assertLessEqual(expected, self.assert_conforms(github))

    def test_a_long_issue_and_a_lost_reply(self) -> None:
        github = self.forge("github")
        first = self.clone(github, "owner", "first")
        issue = int(first.save("Read api/auth.py")["issue"])
        for n in range(130):
            github.control("add_comment", issue=issue, body=f"Remark {n}", author="reader")
        github.control("inject", on="add_comment", fault={"fail_after": 502}, times=1)
        first.ckpt("save", "Edit api/auth.py")
        first.ckpt("sync")
        recalled = self.clone(github, "teammate", "second").json("recall", str(issue))
        self.assertEqual(recalled["checkpoint"]["next"], ["Edit api/auth.py"])
        self.assert_conforms(github)


class TheCheckCanFail(Case):
    def setUp(self) -> None:
        github = self.forge("github")
        github.control("add_issue", title="T")
        url = f"{github.api_url}{REPO}/issues/1/comments"
        send("POST", url, {"body": "B"}, github.tokens["owner"])
        send("GET", f"{url}?per_page=100", None, github.tokens["owner"])
        self.post, self.get = github.control("log")
        self.assertEqual(openapi.faults(self.post) + openapi.faults(self.get), [])

    def assert_caught(self, exchange: Json, half: str, word: str, **changes: Json) -> None:
        spoiled = copy.deepcopy(exchange)
        spoiled[half].update(changes)
        self.assertIn(word, "\n".join(openapi.faults(spoiled)))

    def test_on_a_request(self) -> None:
        self.assert_caught(self.get, "request", "direction", query="direction=desc")
        self.assert_caught(self.get, "request", "per_page", query="per_page=all")
        self.assert_caught(self.get, "request", "documented route", path=f"{REPO}/issues/1/notes")
        self.assert_caught(self.get, "request", "no body", body="{}")
        self.assert_caught(self.post, "request", "'key'", body='{"body": "B", "key": "1"}')
        self.assert_caught(self.post, "request", "required", body="{}")

    def test_on_a_reply(self) -> None:
        comment = json.loads(self.post["response"]["body"])
        self.assert_caught(self.post, "response", "not documented", status=200)
        self.assert_caught(self.post, "response", "$.id", body=json.dumps(comment | {"id": "1"}))
        self.assert_caught(self.post, "response", "'seen'", body=json.dumps(comment | {"seen": 1}))
        del comment["user"]["login"]
        self.assert_caught(self.post, "response", "$.user", body=json.dumps(comment))
