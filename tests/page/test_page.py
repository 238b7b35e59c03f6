"""An issue's page on a real Gitea, as a real browser draws it."""

import os
import time
import tomllib
from pathlib import Path

import gitea
from playwright.sync_api import Page, sync_playwright
from rig import TIMEOUT, Case, Clone, Json

HISTORY = tomllib.loads(Path(__file__).with_name("history.toml").read_text())["save"]
# The story of docs/tutorial.md, in the same form.
TUTORIAL = tomllib.loads(Path(__file__).with_name("tutorial.toml").read_text())["save"]
WINDOW = {"width": 1280, "height": 800}
PICTURE_WINDOW = {"width": 1000, "height": 800}
MARGIN = 12
# With one family to choose from, the heights do not depend on the machine's fonts.
FONTS = """<fontconfig><dir>{fonts}</dir><cachedir>{cache}</cachedir>
<alias><family>monospace</family><prefer><family>Liberation Mono</family></prefer></alias>
<match><edit name="family" mode="append_last"><string>Liberation Sans</string></edit></match>
</fontconfig>"""
LINES = """summaries => summaries.map(
    summary => Math.round(summary.offsetHeight / parseFloat(getComputedStyle(summary).lineHeight)))"""


class OnGitea(Case):
    @classmethod
    def setUpClass(cls) -> None:
        cls.gitea = cls.enterClassContext(gitea.running())

    def agent(self, project: gitea.Gitea, session: str) -> Clone:
        clone = self.clone(project, "owner", session)
        clone.env["CKPT_ISSUE_ALLOW_PUBLIC"] = "1"
        clone.env["CKPT_ISSUE_TIMEOUT_SECONDS"] = str(TIMEOUT)
        clone.run("git", "config", "user.name", "owner")
        clone.run("git", "config", "user.email", "owner@example.com")
        return clone

    def play(
        self,
        project: gitea.Gitea,
        history: list[Json],
        *,
        fold: bool = True,
        without: tuple[str, ...] = (),
    ) -> Clone:
        """Saves a history to the project's first issue, leaving out the flags in `without`."""
        clone = self.agent(project, "refunds")
        (clone.path / ".ckpt-issue.toml").write_text(f"fold = {str(fold).lower()}\n")
        clone.run("git", "add", "--all")
        clone.run("git", "commit", "--amend", "--message=Start")
        clone.run("git", "switch", "--create", "idempotent-refunds")
        for number, save in enumerate(history):
            flags = {flag: value for flag, value in save.items() if flag not in without}
            for note in save.get("file", []):
                file = clone.path / note.partition(":")[0]
                file.parent.mkdir(exist_ok=True)
                file.write_text(f"# Version {number}\n")
            if message := flags.pop("commit", None):
                clone.run("git", "add", "--all")
                clone.run("git", "commit", "--message", message)
            reply = flags.pop("reply", None)
            lists = {
                flag: [each] if isinstance(each, str) else each for flag, each in flags.items()
            }
            clone.save(*(f"--{flag}={text}" for flag, texts in lists.items() for text in texts))
            if reply:
                project.api("POST", "issues/1/comments", {"body": reply}, "teammate")
        return clone

    def browser(self) -> Page:
        home = self.scratch()
        fonts = home / "fonts.conf"
        fonts.write_text(FONTS.format(fonts=os.environ["CKPT_FONTS"], cache=home / "cache"))
        env = {name: os.environ.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH")}
        env |= {"HOME": str(home), "FONTCONFIG_FILE": str(fonts)}
        chromium = self.enterContext(sync_playwright()).chromium
        browser = chromium.launch(executable_path=os.environ["CKPT_CHROMIUM"], env=env)
        self.addCleanup(browser.close)
        page = browser.new_page(viewport=WINDOW)
        page.set_default_timeout(TIMEOUT * 1000)
        return page

    def show(self, page: Page, project: gitea.Gitea) -> None:
        # On a busy machine the network can go idle before the page is parsed, so wait for both.
        page.goto(f"{project.url}/{project.project}/issues/1", wait_until="load")
        page.wait_for_load_state("networkidle")

    def height(self, page: Page, project: gitea.Gitea) -> int:
        self.show(page, project)
        if folder := os.environ.get("CKPT_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{Path(project.project).name}.png"), full_page=True)
        self.assertEqual(page.locator("h2", has_text="Session Checkpoint").count(), 25)
        return page.evaluate("document.documentElement.scrollHeight")

    def compare(self, page: Page, name: str, *without: str) -> tuple[float, Clone]:
        """Returns how many times taller the history is unfolded. Leaves the folded page open."""
        whole, folded = (self.gitea.with_project(f"{name}-{form}") for form in ("whole", "folded"))
        self.play(whole, HISTORY, fold=False, without=without)
        clone = self.play(folded, HISTORY, without=without)
        tall, short = self.height(page, whole), self.height(page, folded)
        print(f"\n{name}: {tall} px with fold = false, {short} px folded; 1/{tall / short:.1f}")
        return tall / short, clone

    def test_fewer_notes_fold_to_a_sixth(self) -> None:
        ratio, _ = self.compare(self.browser(), "fewer-notes", "file", "read")
        self.assertGreaterEqual(ratio, 6)

    def test_a_feature_folds_to_a_seventh(self) -> None:
        page = self.browser()
        ratio, clone = self.compare(page, "feature")
        self.assertGreaterEqual(ratio, 7)

        titles = page.locator("h2:visible", has_text="Session Checkpoint")
        self.assertEqual(titles.count(), 1)
        for reply in ("so it evicts keys under load", "their contracts run until June"):
            self.assertTrue(page.locator(".markup p", has_text=reply).is_visible(), reply)
        outlines = page.locator(".markup summary")
        lines = outlines.evaluate_all(LINES)
        self.assertEqual((len(lines), set(lines)), (24, {1, 2}), lines)
        shown = "\n".join(outlines.all_inner_texts())
        for reversed_ in ("Store the keys in Redis", "Reject a request", "Keys expire after 24"):
            self.assertIn(f"Dropped: {reversed_}", shown)
        outlines.first.click()
        self.assertEqual(titles.count(), 2)

        dropped = [note["text"] for entry in clone.json("log") for note in entry["dropped"]]
        for words in (words for save in HISTORY for words in save.get("drop", [])):
            self.assertEqual(sum(words in text for text in dropped), 1, words)
        self.assertIn("0 errors, 0 warnings", clone.ckpt("lint", "--strict", "1"))

    def test_the_picture_in_the_tutorial(self) -> None:
        """To make it again: CKPT_SCREENSHOTS=docs/images .ci/suites/page -k tutorial"""
        project = self.gitea.with_project("shop")
        self.play(project, TUTORIAL)
        page = self.browser()
        page.set_viewport_size(PICTURE_WINDOW)
        self.show(page, project)

        self.assertEqual(page.locator(".markup summary:visible").count(), 2)
        self.assertTrue(page.locator(".markup p", has_text=TUTORIAL[1]["reply"]).is_visible())
        self.assertEqual(page.locator("h2:visible", has_text="Session Checkpoint").count(), 1)
        if folder := os.environ.get("CKPT_SCREENSHOTS"):
            title = page.locator(".issue-title-header").bounding_box()
            newest = page.locator(".timeline-item.comment", has_text="Session Checkpoint").last
            end = newest.bounding_box()
            assert title and end
            top, bottom = title["y"] - MARGIN, end["y"] + end["height"] + MARGIN
            clip = {"x": 0, "y": top, "width": PICTURE_WINDOW["width"], "height": bottom - top}
            page.screenshot(path=Path(folder, "issue.png"), full_page=True, clip=clip)

    def references(self, project: gitea.Gitea, issue: int) -> list[Json]:
        timeline = project.api("GET", f"issues/{issue}/timeline") or []
        return [event["ref_issue"]["number"] for event in timeline if event["ref_issue"]]

    def test_no_other_issue_and_no_person_is_told(self) -> None:
        project = self.gitea.with_project("quiet")
        project.api("POST", "issues", {"title": "Unrelated"}, "teammate")
        firsts = [["fix #1 now"], ["Go on", "--title", "see (#1) @someone"], ["Ask @someone of #2"]]
        clones = [self.agent(project, f"session-{n}") for n in range(3)]
        for clone, first in zip(clones, firsts, strict=True):
            clone.save(*first)
        # Gitea scans an edit too, so these notes have to reach a fold's outline.
        notes = ["--done=Closes #1 for @someone", "--rule=owner/quiet#1 stays", "--context=(#3)"]
        for flags in (notes, [f"--done=See {project.url}/owner/quiet/issues/1"], ["Finish"]):
            for clone in clones:
                clone.save(*flags)
        self.assertEqual(len(clones[0].json("recall")["checkpoint"]["active"]), 3)
        comments = project.api("GET", "issues/comments")
        self.assertEqual(sum("<details>" in comment["body"] for comment in comments), 9)

        # A person's words do leave both marks. Gitea notifies from a queue, so once this
        # notification is there, any earlier one is too.
        project.api("POST", "issues", {"title": "Control", "body": "#1 @someone"}, "teammate")
        deadline = time.monotonic() + TIMEOUT
        told: list[str] = []
        while "Control" not in told and time.monotonic() < deadline:
            time.sleep(0.2)
            notifications = project.api("GET", "/notifications", account="someone")
            told = [each["subject"]["title"] for each in notifications]
        self.assertEqual(told, ["Control"])
        references = {issue: self.references(project, issue) for issue in (1, 2, 3, 4)}
        self.assertEqual(references, {1: [5], 2: [], 3: [], 4: []})
