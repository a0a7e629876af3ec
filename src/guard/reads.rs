//! The files whose content a command would show, as far as its text tells.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::words::{self, Word};
use super::{Place, resolve};
use crate::shell::effects::{self, Effects, Invocation};
use crate::shell::options::listed;

const SHOWING: &str = "cat tac head tail less more bat nl od xxd hexdump strings base64 cut sort uniq paste rev diff cmp cp get-content gc select-string";
/// Their first operand is a pattern or a program, unless an option gives that.
const FILTERS: &str = "grep egrep fgrep rg ag sed awk jq yq";
const OF_GIT: &str = "diff show blame log grep";

fn operands(invocation: &Invocation) -> Vec<&str> {
    let args: Vec<_> = invocation.texts().collect();
    let words = words::read(&invocation.program, &args);
    let mut all = words.iter().filter_map(Word::operand).collect_vec();
    match invocation.program.as_str() {
        "cp" => _ = all.pop(),
        "git" if all.first().is_some_and(|it| listed(OF_GIT, it)) => {
            all.iter_mut().for_each(|it| *it = it.rsplit(':').next().unwrap_or(it))
        }
        program if listed(FILTERS, program) && !invocation.has_any("-f --file") => {
            all = all.split_off(all.len().min(1))
        }
        program if !listed(SHOWING, program) && !listed(FILTERS, program) => all.clear(),
        _ => {}
    }
    all
}

/// A name may be a glob.
pub fn shown_by(effects: &Effects, place: Place) -> Vec<PathBuf> {
    let of_programs = effects.started.iter().flat_map(|invocation| {
        let folder = place.folder_of(invocation).unwrap_or(place.folder.to_owned());
        operands(invocation).into_iter().map(move |operand| match effects::from_start(operand) {
            Some(rest) => place.folder.join(rest),
            None => resolve(&folder, Path::new(operand)),
        })
    });
    let inputs = effects.inputs.iter().map(|file| resolve(place.folder, file));
    of_programs.chain(inputs).take(words::MOST_PATHS).collect()
}
