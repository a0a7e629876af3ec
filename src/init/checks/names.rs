//! What the name of a task says about it.

use crate::project::tools::Kind;
use crate::shell::options::listed;

/// What a task of each kind may be called, the best name first.
pub const NAMES: [(Kind, &str); 4] = [
    (
        Kind::Format,
        "format:check format-check format.check fmt:check fmt-check check-format check:format prettier:check",
    ),
    (Kind::Lint, "lint:check lint"),
    (
        Kind::Types,
        "typecheck type-check check-types check:types types type type-tests test:types typing",
    ),
    (Kind::Test, "test:quick test:fast test:unit test-unit test:run test tests test:ci"),
];
/// These tend to call the others.
pub const UMBRELLAS: &str = "check verify validate";
const NO_CHECKS: &str = "build generate gen create compile clean install prepare release publish deploy e2e \
    docs doc bench coverage cov watch fix update integration browser";

fn has_word(name: &str, list: &str) -> bool {
    name.split([':', '-', '_', '.']).any(|word| listed(list, word))
}

pub fn is_no_check(name: &str) -> bool {
    has_word(name, NO_CHECKS) && kind_of(name).is_none()
}

pub fn sounds_like_tests(name: &str) -> bool {
    has_word(name, "test tests spec specs unit")
}

pub fn kind_of(name: &str) -> Option<Kind> {
    let by_word = [(Kind::Lint, "lint eslint check checker"), (Kind::Types, "types typecheck")];
    let named = NAMES.into_iter().find(|(_, names)| listed(names, name));
    let hinted = by_word.into_iter().find(|(_, words)| has_word(name, words));
    named.or(hinted.filter(|_| !has_word(name, NO_CHECKS))).map(|(kind, _)| kind)
}
