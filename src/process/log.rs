//! A command's output, kept within a fixed size both in memory and on disk.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use bstr::ByteSlice;

/// How much of the start, and at least how much of the end, is kept.
const KEPT: usize = 6 << 20;
/// How much is kept of the failure lines in between.
const SALVAGED: usize = 128 << 10;
const FAILURE_STEMS: [&str; 6] = ["FAIL", "fail", "ERROR", "rror", "panic", "not ok"];

#[derive(Default)]
pub struct Log {
    file: Option<(File, PathBuf)>,
    start: Vec<u8>,
    salvaged: Vec<u8>,
    end: Vec<u8>,
    dropped: usize,
}

impl Log {
    /// With no file, the output still reaches the report.
    pub fn new(file: Option<(File, PathBuf)>) -> Self {
        Self { file, ..Self::default() }
    }

    /// Whether all that was written is still there.
    pub fn is_uncut(&self) -> bool {
        self.dropped == 0
    }

    pub fn is_empty(&self) -> bool {
        self.start.is_empty()
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let (early, late) = bytes.split_at(bytes.len().min(KEPT - self.start.len()));
        self.start.extend_from_slice(early);
        self.persist(early);
        self.end.extend_from_slice(late);
        if self.end.len() > KEPT + KEPT / 2 {
            let excess = self.end.len() - KEPT;
            let cut = self.end[..excess].rfind_byte(b'\n').map_or(excess, |newline| newline + 1);
            self.salvage(cut);
            self.end.drain(..cut);
            self.dropped += cut;
        }
    }

    fn salvage(&mut self, cut: usize) {
        let mentions_failure =
            |text: &[u8]| FAILURE_STEMS.iter().any(|stem| text.contains_str(stem));
        if self.salvaged.len() >= SALVAGED || !mentions_failure(&self.end[..cut]) {
            return;
        }
        for line in self.end[..cut].lines().filter(|line| mentions_failure(line)) {
            if self.salvaged.len() < SALVAGED {
                self.salvaged.extend_from_slice(&line[..line.len().min(500)]);
                self.salvaged.push(b'\n');
            }
        }
    }

    fn persist(&mut self, bytes: &[u8]) {
        if self.file.as_mut().is_some_and(|(file, _)| file.write_all(bytes).is_err()) {
            self.file = None;
        }
    }

    /// The output that was kept, and the file that holds it.
    pub fn finish(mut self) -> (Vec<u8>, Option<PathBuf>) {
        let mut output = std::mem::take(&mut self.start);
        let written = output.len();
        if self.dropped > 0 {
            let bytes = self.dropped;
            let note =
                format!("\n[checkrein left out {bytes} bytes here, but for any lines below]\n");
            output.extend_from_slice(note.as_bytes());
            output.append(&mut self.salvaged);
            output.extend_from_slice(b"[the output resumes]\n");
        }
        output.append(&mut self.end);
        self.persist(&output[written..]);
        (output, self.file.map(|(_, path)| path))
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Log::write(self, bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
