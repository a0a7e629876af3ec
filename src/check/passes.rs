//! The keys of recent passes, one a line, the oldest first.

use std::mem;

use crate::store::Cache;

/// Enough that an undo, or a return to another branch, finds its pass.
const KEPT_PER_CHECK: usize = 32;
const KEPT_IN_ALL: usize = 1024;

pub struct Passes {
    /// Each a key and its check's name.
    entries: Vec<(String, String)>,
    /// What this process has found since it read them: each key, with a name if it passed.
    news: Vec<(String, Option<String>)>,
}

impl Passes {
    pub fn read(cache: &Cache) -> Self {
        let text = cache.read_passes();
        let entries = text.lines().filter_map(|line| line.split_once(' '));
        let entries = entries.filter(|(key, _)| blake3::Hash::from_hex(key).is_ok());
        Self {
            entries: entries.map(|(key, name)| (key.into(), name.into())).collect(),
            news: Vec::new(),
        }
    }

    /// Takes in what other processes have added.
    pub fn reread(&mut self, cache: &Cache) {
        for (key, name) in mem::replace(self, Self::read(cache)).news {
            match name {
                Some(name) => self.add(key, &name),
                None => self.remove(&key),
            }
        }
    }

    pub fn contains(&self, key: &str) -> bool {
        self.entries.iter().any(|(known, _)| known == key)
    }

    pub fn remove(&mut self, key: &str) {
        self.news.extend(self.contains(key).then(|| (key.to_owned(), None)));
        self.entries.retain(|(known, _)| known != key);
    }

    pub fn add(&mut self, key: String, name: &str) {
        self.remove(&key);
        let own: Vec<usize> =
            (0..self.entries.len()).filter(|&index| self.entries[index].1 == name).collect();
        if own.len() >= KEPT_PER_CHECK {
            self.entries.remove(own[0]);
        } else if self.entries.len() >= KEPT_IN_ALL {
            self.entries.remove(0);
        }
        self.news.push((key.clone(), Some(name.to_owned())));
        self.entries.push((key, name.to_owned()));
    }

    pub fn write(&self, cache: &Cache) {
        if !self.news.is_empty() {
            let lines = self.entries.iter().map(|(key, name)| format!("{key} {name}\n"));
            cache.write_passes(&lines.collect::<String>());
        }
    }
}
