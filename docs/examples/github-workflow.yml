# Copy to .github/workflows/tracking-issues.yml. Replace OWNER with the account that hosts
# ckpt-issue, and the tag with a commit hash if you pin your actions.
name: Tracking issues

# An edit starts no run, because saves edit issues and comments too. The schedule checks those.
on:
  issues:
    types: [closed, reopened]
  issue_comment:
    types: [created, deleted]
  schedule:
    - cron: "17 6 * * 1-5"
  workflow_dispatch:

permissions: {}

concurrency:
  group: tracking-issues-${{ github.event.issue.number }}
  cancel-in-progress: true

jobs:
  lint:
    name: Lint
    # Only a tracking issue is worth a runner.
    if: >-
      !github.event.issue.number || (
        !github.event.issue.pull_request
        && (contains(github.event.issue.labels.*.name, 'ckpt-issue')
          || contains(github.event.issue.body, '<!-- ckpt-issue:issue ')))
    runs-on: ubuntu-latest
    permissions:
      issues: read # `write` for `fix` or `lint.label`
    steps:
      - uses: OWNER/ckpt-issue@v0.1.0 # zizmor: ignore[unpinned-uses]
