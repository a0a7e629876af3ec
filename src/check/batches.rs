//! The arguments behind `{files}` and `{dirs}`, in lists short enough for any launcher.

use std::ffi::OsString;

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use crate::config::Placeholder;

/// `pnpm run` joins its arguments into one string, which Linux caps at 128 KiB. On Windows,
/// `cmd.exe` takes 8,191 characters.
const MAX_BYTES: usize = if cfg!(windows) { 6000 } else { 96 << 10 };

/// With no placeholder there is one run, with no arguments.
pub fn of(placeholder: Option<Placeholder>, files: &[BString]) -> Vec<Vec<OsString>> {
    let args: Vec<Vec<u8>> = match placeholder {
        None => Vec::new(),
        Some(Placeholder::Files) => files.iter().map(|file| as_operand(file)).collect(),
        Some(Placeholder::Dirs) => {
            let parents = files.iter().map(|it| &it[..it.rfind_byte(b'/').unwrap_or(0)]);
            parents.sorted().dedup().map(|folder| [b"./", folder].concat()).collect()
        }
    };
    let mut batches = Vec::new();
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for arg in args {
        let size = quoted_size(&arg);
        if bytes + size > MAX_BYTES && !batch.is_empty() {
            batches.push(std::mem::take(&mut batch));
            bytes = 0;
        }
        bytes += size;
        batch.push(arg.to_os_str_lossy().into_owned());
    }
    batches.push(batch);
    batches
}

fn as_operand(file: &[u8]) -> Vec<u8> {
    if file.starts_with(b"-") { [b"./", file].concat() } else { file.to_owned() }
}

/// The most that a launcher's quoting can make of it.
fn quoted_size(arg: &[u8]) -> usize {
    let cost =
        |byte: &u8| if byte.is_ascii_alphanumeric() || b"/._-".contains(byte) { 1 } else { 5 };
    arg.iter().map(cost).sum::<usize>() + 3
}
