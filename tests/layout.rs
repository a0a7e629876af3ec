//! The shape of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::manual::found;

fn source_in(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source_in(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn no_module_imports_one_that_imports_it() {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let (name, source) = (path.file_stem().unwrap().to_str().unwrap(), source_in(&path));
        let lists = found(r"crate::(\w+|\{[^}]*\})", &source);
        let used = lists.iter().flat_map(|list| found(r"(\w+)", list)).filter(|used| used != name);
        imports.insert(name.to_owned(), used.collect());
    }
    while let Some(leaf) =
        imports.iter().find(|(_, used)| used.iter().all(|used| !imports.contains_key(used)))
    {
        imports.remove(&leaf.0.clone());
    }
    assert!(imports.is_empty(), "these form a circle, or depend on one: {imports:#?}");
}
