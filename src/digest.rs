//! Digests of texts, files and definitions, from which keys are made.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::Serialize;

/// A hash over a list of fields, in which no two lists look alike.
#[derive(Default)]
pub struct Digest(blake3::Hasher);

impl Digest {
    pub fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0.update(&field.len().to_le_bytes()).update(field);
        self
    }

    pub fn add_definition(&mut self, definition: &impl Serialize) -> &mut Self {
        self.add(serde_json::to_vec(definition).expect("a definition is plain data"))
    }

    pub fn finish(&self) -> String {
        self.0.finalize().to_string()
    }
}

pub fn short(definition: &impl Serialize) -> String {
    Digest::default().add_definition(definition).finish()[..16].to_owned()
}

pub fn of_text(text: impl AsRef<[u8]>) -> String {
    blake3::hash(text.as_ref()).to_string()
}

pub fn of_file(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    // Most files are small, and streaming starts by clearing a large buffer.
    let mut start = Vec::with_capacity(16 << 10);
    let length = file.by_ref().take(16 << 10).read_to_end(&mut start)?;
    let mut hasher = blake3::Hasher::new();
    hasher.update(&start);
    if length == 16 << 10 {
        hasher.update_reader(file)?;
    }
    Ok(hasher.finalize().to_string())
}
