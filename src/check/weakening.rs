//! Notices when a check stops failing because it was told to look away.

use super::earlier::Delta;
use super::snapshot::Snapshot;
use crate::config::Check;
use crate::git::FileDiff;
use crate::store::{TreeId, Trees};
use crate::workspace::Workspace;

/// Text that silences a tool or skips a test.
const SUPPRESSIONS: &[&str] = &[
    "@ts-ignore",
    "@ts-expect-error",
    "@ts-nocheck",
    "eslint-disable",
    "oxlint-disable",
    "biome-ignore",
    "prettier-ignore",
    "stylelint-disable",
    "deno-lint-ignore",
    ": \"off\"",
    ": 'off'",
    "it.skip",
    "test.skip",
    "describe.skip",
    "it.todo",
    "test.todo",
    "it.only",
    "test.only",
    "describe.only",
    "test.fails",
    "skip: true",
    " xit(",
    " xtest(",
    " xdescribe(",
    "# noqa",
    "type: ignore",
    "pyright: ignore",
    "ty: ignore",
    "mypy: ignore-errors",
    "pylint: disable",
    "fmt: off",
    "mark.skip",
    "mark.xfail",
    "pytest.skip(",
    "unittest.skip",
    "expectedFailure",
    "skipTest(",
    "#[allow(",
    "#![allow(",
    "#[expect(",
    "#[ignore",
    "rustfmt::skip",
    "//nolint",
    "t.Skip",
    "rubocop:disable",
    "@SuppressWarnings",
    "@Disabled",
    "@Ignore",
    "phpstan-ignore",
    "phpcs:ignore",
    "markTestSkipped",
    "shellcheck disable",
    "NOLINT",
    "GTEST_SKIP",
    "DISABLED_",
];

fn new_suppression(file: &FileDiff) -> Option<&'static str> {
    let count = |lines: &mut dyn Iterator<Item = &str>, text: &str| {
        let word = text.strip_prefix(' ');
        lines
            .filter(|line| line.contains(text) || word.is_some_and(|word| line.starts_with(word)))
            .count()
    };
    SUPPRESSIONS
        .iter()
        .copied()
        .find(|text| count(&mut file.added_lines(), text) > count(&mut file.removed_lines(), text))
}

/// One line for the user, if `checks` failed on the tree `blocked` and may pass now for that reason.
pub fn weakening(
    workspace: &Workspace,
    checks: &[&Check],
    blocked: &TreeId,
    now: &Snapshot,
) -> Option<String> {
    checks.first()?;
    let change =
        Delta::since(workspace, &Trees::of(&workspace.checkout).load(blocked)?, now).ok()?;
    checks.iter().find_map(|check| {
        let mut inputs = check.inputs.matcher(&check.dir);
        let cause = change.diff.files.iter().find_map(|file| {
            let path = file.new_path.as_ref().or(file.old_path.as_ref())?;
            let suppression = new_suppression(file).filter(|_| !path.ends_with(".md")).map(|text| format!("{path} has a new `{}`", text.trim_matches([' ', ':', '('])));
            suppression.or_else(|| inputs.matches(path.as_bytes(), false).then(|| format!("its input {path} was changed")))
        })?;
        Some(format!("`{}` no longer blocks, but {cause}. Review whether the failure was fixed or only hidden.", check.name()))
    })
}
