//! What the shell function of a watched run calls. If it prints nothing, the run is not watched.

use std::ffi::OsString;

use super::{here, output};
use crate::watch;

pub fn run(args: &[OsString]) -> Option<()> {
    let args: Vec<_> =
        args.iter().map(|arg| arg.to_str().map(str::to_owned)).collect::<Option<_>>()?;
    let (checkout, _) = here().ok()?;
    match &args[..] {
        [session, step, path, words @ ..] if step == "begin" => {
            watch::begin(&checkout, session, path, words).map(|code| output::line(&code))
        }
        [session, _, begun, status] => watch::end(&checkout, session, begun, status.parse().ok()?),
        _ => None,
    }
}
