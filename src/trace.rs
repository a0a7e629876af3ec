//! `CHECKREIN_TRACE`: a line for each git call, child and decision, with its time.

use std::fmt::Arguments;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;
use std::{env, process};

struct Trace {
    started: Instant,
    /// Agents hide a hook's standard error, so the trace can also go to a file.
    file: Option<File>,
}

static TRACE: LazyLock<Option<Trace>> = LazyLock::new(|| {
    let value = env::var_os("CHECKREIN_TRACE").filter(|value| !value.is_empty() && value != "0")?;
    let path = Some(PathBuf::from(value)).filter(|path| path.is_absolute());
    let file = path.and_then(|path| File::options().create(true).append(true).open(path).ok());
    Some(Trace { started: Instant::now(), file })
});

macro_rules! trace {
    ($($text:tt)+) => { $crate::trace::line(format_args!($($text)+)) };
}
pub(crate) use trace;

pub fn line(text: Arguments) {
    let Some(Trace { started, file }) = &*TRACE else { return };
    let elapsed = started.elapsed().as_secs_f64() * 1000.0;
    let text = text.to_string().replace('\n', " ");
    let line = format!("checkrein[{}] {elapsed:9.2} ms  {text}\n", process::id());
    let _ = match file.as_ref() {
        Some(mut file) => file.write_all(line.as_bytes()),
        None => io::stderr().write_all(line.as_bytes()),
    };
}
