//! The shape of the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::manual::found;

/// The code of a module and all that is in it, less unit tests. Each `super` that leads to the
/// module's parent becomes `parent`, as does that parent's full path.
fn source_in(path: &Path, parent: &str, depth: usize) -> String {
    if let Ok(entries) = fs::read_dir(path) {
        let depth_of = |inner: &Path| depth + usize::from(!inner.ends_with("mod.rs"));
        let paths = entries.map(|entry| entry.unwrap().path());
        return paths.map(|inner| source_in(&inner, parent, depth_of(&inner))).collect();
    }
    let is_code = path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs");
    let text = if is_code { fs::read_to_string(path).unwrap() } else { String::new() };
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    code.replace(&format!("{parent}::"), "parent::")
        .replace(&format!(" {}", "super::".repeat(depth)), " parent::")
}

/// Adds each set of modules in `folder`, or below it, that import each other.
fn find_cycles(folder: &Path, parent: &str, cycles: &mut Vec<String>) {
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let lists = found(r"parent::(\w+|\{[^}]*\})", &source_in(&path, parent, 1));
        let used = lists.iter().flat_map(|list| found(r"(\w+)", list)).filter(|used| used != name);
        imports.entry(name.to_owned()).or_default().extend(used);
        if path.is_dir() {
            find_cycles(&path, &format!("{parent}::{name}"), cycles);
        }
    }
    let is_outside = |imports: &BTreeMap<String, BTreeSet<String>>, name: &String| {
        imports[name].iter().all(|used| !imports.contains_key(used))
            || imports.values().all(|used| !used.contains(name))
    };
    while let Some(name) = imports.keys().find(|name| is_outside(&imports, name)).cloned() {
        imports.remove(&name);
    }
    for (name, used) in &imports {
        let used: Vec<_> = used.iter().filter(|used| imports.contains_key(*used)).collect();
        cycles.push(format!("{parent}::{name} imports {used:?}"));
    }
}

#[test]
fn no_module_imports_a_sibling_that_imports_it_at_any_depth() {
    let mut cycles = Vec::new();
    find_cycles(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "crate", &mut cycles);
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}
