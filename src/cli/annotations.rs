//! Failures as GitHub Actions shows them beside a pull request.

use crate::check::Summary;
use crate::compare::findings::lints;
use crate::report::place;

/// GitHub shows no more than this many errors of one step.
const MOST_ERRORS: usize = 10;
const ROOM: usize = 3000;

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// One workflow command for each failing or blind check, and then one for each place that they name.
pub fn of(summary: &Summary) -> Vec<String> {
    let (mut checks, mut places) = (Vec::new(), Vec::new());
    for outcome in &summary.outcomes {
        let title = property(&format!("checkrein: {}", outcome.check.name()));
        if let Some(failure) = outcome.failure() {
            let text = format!("{}\n{}", failure.cause(), failure.excerpt(ROOM));
            checks.push(format!("::error title={title}::{}", data(text.trim_end())));
            let (lints, rest) = lints::extract(&failure.output);
            let others =
                rest.lines().filter_map(|it| place::of(it.trim().trim_start_matches("--> ")));
            let found = lints.iter().map(|it| (it.file, it.line, it.message));
            let found = found.chain(others.map(|it| (it.file, it.line, it.message)));
            let root = &summary.snapshot.checkout().root;
            let annotations = found.filter_map(|(file, line, text)| {
                let file = outcome.check.dir.under(root).join(file.trim_start_matches("./"));
                let name =
                    file.strip_prefix(root).ok().filter(|_| file.is_file())?.to_string_lossy();
                let (name, text) = (property(&name.replace('\\', "/")), data(text.trim()));
                Some(format!("::error file={name},line={line},title={title}::{text}"))
            });
            places.extend(annotations.take(MOST_ERRORS));
        } else if let Some(cause) = outcome.blindness() {
            checks
                .push(format!("::error title={title}::{}", data(&format!("It is blind: {cause}"))));
        }
    }
    checks.into_iter().chain(places).take(MOST_ERRORS).collect()
}
