//! The fingerprints of recent passes, one a line, the oldest first.

use crate::store::Cache;

/// Enough that an undo, or a return to another branch, finds its pass.
const KEPT_PER_CHECK: usize = 32;
const KEPT_IN_ALL: usize = 1024;

pub struct Results {
    /// Each a fingerprint and its check's name.
    entries: Vec<(String, String)>,
    is_changed: bool,
}

impl Results {
    pub fn read(cache: &Cache) -> Self {
        let text = cache.read_passes();
        let entries = text.lines().filter_map(|line| line.split_once(' '));
        let entries =
            entries.filter(|(fingerprint, _)| blake3::Hash::from_hex(fingerprint).is_ok());
        Self {
            entries: entries.map(|(fingerprint, name)| (fingerprint.into(), name.into())).collect(),
            is_changed: false,
        }
    }

    pub fn contains(&self, fingerprint: &str) -> bool {
        self.entries.iter().any(|(known, _)| known == fingerprint)
    }

    pub fn remove(&mut self, fingerprint: &str) {
        self.is_changed |= self.contains(fingerprint);
        self.entries.retain(|(known, _)| known != fingerprint);
    }

    pub fn add(&mut self, fingerprint: String, name: &str) {
        self.remove(&fingerprint);
        let own: Vec<usize> =
            (0..self.entries.len()).filter(|&index| self.entries[index].1 == name).collect();
        if own.len() >= KEPT_PER_CHECK {
            self.entries.remove(own[0]);
        } else if self.entries.len() >= KEPT_IN_ALL {
            self.entries.remove(0);
        }
        self.entries.push((fingerprint, name.to_owned()));
        self.is_changed = true;
    }

    pub fn write(&self, cache: &Cache) {
        if self.is_changed {
            let lines =
                self.entries.iter().map(|(fingerprint, name)| format!("{fingerprint} {name}\n"));
            cache.write_passes(&lines.collect::<String>());
        }
    }
}
