//! `extends`: several files, resolved once into one configuration.

use std::io;
use std::path::{Path, PathBuf};

use super::{Config, ConfigError, FILE_NAME, LOCAL_FILE_NAME};

/// Gets each file's name from the root.
pub type ReadFile<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// Files that extend each other in a diamond are read once for each way, so their number needs a limit.
const MOST_FILES: usize = 64;

struct Resolver<'a> {
    root: &'a Path,
    read_file: ReadFile<'a>,
    /// The files that lead to the one being read.
    chain: Vec<PathBuf>,
    files_read: usize,
}

pub fn resolve(root: &Path, read_file: ReadFile) -> Result<Config, ConfigError> {
    let mut resolver = Resolver { root, read_file, chain: Vec::new(), files_read: 0 };
    let [shared, personal] = [FILE_NAME, LOCAL_FILE_NAME].map(|name| {
        let text = read_file(Path::new(name)).map_err(ConfigError::Unreadable)?;
        resolver.read(Path::new(name), &text)
    });
    let is_absent = |error: &ConfigError| matches!(error, ConfigError::Unreadable(it) if it.kind() == io::ErrorKind::NotFound);
    match (shared, personal) {
        (only, Err(error)) | (Err(error), only) if is_absent(&error) => only,
        (shared, personal) => Ok(personal?.over(shared?)),
    }
}

impl Resolver<'_> {
    fn read(&mut self, file: &Path, text: &str) -> Result<Config, ConfigError> {
        let (label, text) = (file.to_string_lossy(), super::normalised(text));
        let mut own = Config::parse_file(&label, &text)?;
        own.sources.insert(file.to_owned(), text.clone());
        if own.extends.is_empty() {
            return Ok(own);
        }
        let root = self.root;
        let real = |file: &Path| dunce::canonicalize(root.join(file));
        self.chain.push(real(file).unwrap_or_default());
        // Each file goes before those after it, so the last one is added first.
        for name in std::mem::take(&mut own.extends).iter().rev() {
            let refuse = |why: &str| ConfigError::at(&label, &text, Some(name.span()), why);
            if name.get_ref().contains("://") {
                return Err(refuse("`extends` names local files, and fetches nothing"));
            }
            let shared = file.with_file_name("").join(name.get_ref());
            if real(&shared).is_ok_and(|path| self.chain.contains(&path)) {
                return Err(refuse("this makes a cycle: that file leads back to this one"));
            }
            self.files_read += 1;
            if self.files_read > MOST_FILES {
                return Err(refuse(&format!("`extends` may lead to at most {MOST_FILES} files")));
            }
            match (self.read_file)(&shared) {
                Ok(text) => own.put_after(self.read(&shared, &text)?),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    own.missing.insert(0, shared.to_string_lossy().into_owned());
                }
                Err(error) => return Err(refuse(&format!("cannot read this file: {error}"))),
            }
        }
        self.chain.pop();
        Ok(own)
    }
}

impl Config {
    /// The personal file keeps each setting of the shared one that it does not name.
    fn over(mut self, mut shared: Self) -> Self {
        let table = |config: &Self, file| {
            config.sources[Path::new(file)].parse::<toml::Table>().unwrap_or_default()
        };
        let (own, theirs) = (table(&self, LOCAL_FILE_NAME), table(&shared, FILE_NAME));
        let stop =
            [&theirs, &own].into_iter().filter_map(|it| it.get("stop")?.as_table()).flatten();
        let stop: toml::Table = stop.map(|(key, value)| (key.clone(), value.clone())).collect();
        self.stop = stop.try_into().expect("each key was valid in its own file");
        self.base = self.base.or(shared.base.take());
        if !own.contains_key("cache-dir") {
            self.cache_dir = shared.cache_dir.clone();
        }
        if !own.contains_key("carry") {
            self.carry = std::mem::take(&mut shared.carry);
        }
        self.put_after(shared);
        self
    }

    fn put_after(&mut self, mut earlier: Self) {
        replace_or_add(&mut earlier.setup, &mut self.setup, |step| step.name());
        replace_or_add(&mut earlier.check, &mut self.check, |check| check.name());
        (self.setup, self.check) = (earlier.setup, earlier.check);
        earlier.deny.retain(|rule| !self.deny.iter().any(|own| own.is_same_as(rule)));
        self.deny.splice(..0, earlier.deny);
        self.missing.splice(..0, earlier.missing);
        self.sources.append(&mut earlier.sources);
    }
}

/// A replaced entry keeps its place, since the order of steps matters.
fn replace_or_add<T>(earlier: &mut Vec<T>, later: &mut Vec<T>, name: fn(&T) -> &str) {
    for entry in later.drain(..) {
        match earlier.iter_mut().find(|own| name(own) == name(&entry)) {
            Some(own) => *own = entry,
            None => earlier.push(entry),
        }
    }
}
