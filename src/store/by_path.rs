//! Stores a map whose keys are paths. JSON's keys are text, so each byte is written as one letter.

use std::collections::BTreeMap;

use bstr::BString;
use serde::{Deserialize, Deserializer, Serializer};

use super::{Content, FileMap};

pub fn serialize<S: Serializer>(files: &FileMap, to: S) -> Result<S::Ok, S::Error> {
    let letters = |path: &BString| String::from_iter(path.iter().copied().map(char::from));
    to.collect_map(files.iter().map(|(path, content)| (letters(path), content)))
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<FileMap, D::Error> {
    let bytes = |path: String| path.chars().map(|letter| letter as u8).collect();
    let files = BTreeMap::<String, Content>::deserialize(from)?;
    Ok(files.into_iter().map(|(path, content)| (bytes(path), content)).collect())
}
