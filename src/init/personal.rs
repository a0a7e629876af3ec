//! `init --local`: our files stay out of git through `.git/info/exclude`.

use std::path::PathBuf;
use std::{fs, io};

use bstr::ByteSlice;

use crate::checkout::Checkout;

/// Stands above each line of ours, since that file takes no comment at a line's end.
const MARK: &str = "# checkrein init --local\n";

fn exclude_file(checkout: &Checkout) -> PathBuf {
    checkout.common_dir.join("info/exclude")
}

fn lines(file: &str) -> String {
    format!("{MARK}/{file}\n")
}

pub fn is_hidden(checkout: &Checkout, file: &str) -> bool {
    fs::read(exclude_file(checkout)).is_ok_and(|text| text.contains_str(lines(file)))
}

pub fn set_hidden(checkout: &Checkout, file: &str, hides: bool) -> io::Result<()> {
    if is_hidden(checkout, file) == hides {
        return Ok(());
    }
    fs::create_dir_all(checkout.common_dir.join("info"))?;
    fs::File::options().create(true).append(true).open(exclude_file(checkout))?;
    let mut text = fs::read(exclude_file(checkout))?.replace(lines(file), "");
    if hides {
        text.extend(text.last().filter(|last| **last != b'\n').map(|_| b'\n'));
        text.extend(lines(file).bytes());
    }
    fs::write(exclude_file(checkout), text)
}
