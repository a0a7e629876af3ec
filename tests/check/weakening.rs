//! A failure that was hidden and not fixed is told to the user.

use super::check;
use crate::support::{Repo, assert_has};

fn blocked() -> Repo {
    let run = "test -e rules.conf || ! grep -v -e ts-ignore -e mark.skip a.txt | grep BROKEN";
    let repo = Repo::new(&(check("lint", run, "inputs = ['*.conf']") + "[stop]\nmax-blocks = 3"));
    repo.write("a.txt", "BROKEN\n").write("b.txt", "x # noqa\n").stop().block();
    repo
}

#[test]
fn a_suppression_a_skip_or_a_changed_input_is_told_once() {
    for (file, text, cause) in [
        ("a.txt", "BROKEN // @ts-ignore\n", "a.txt has a new `@ts-ignore`"),
        ("a.txt", "@pytest.mark.skip BROKEN\n", "`mark.skip`"),
        ("rules.conf", "off", "its input rules.conf"),
    ] {
        let repo = blocked();
        assert_has(
            repo.write(file, text).stop_again().notice(),
            &["`lint` no longer blocks", cause],
        );
        repo.stop().assert_silent();
    }
}

#[test]
fn a_real_repair_beside_an_old_suppression_is_not() {
    blocked().write("a.txt", "fixed\n").write("b.txt", "y # noqa\n").stop_again().assert_silent();
}
