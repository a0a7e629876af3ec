//! The rows of a job's matrix that matter on one Linux machine.

use itertools::Itertools;
use serde_json::{Map, Value};

use super::expressions::as_text;
use super::formats::{entries, items};
use crate::shell::options::listed;

const MOST_ROWS: usize = 256;
/// Keys that pick a system or a compiler. Rows that differ only in these do the same work.
const PLATFORM_WORDS: &str = "os platform runner runs arch target image container version versions python py node nodejs \
    go rust toolchain channel java jdk ruby php name build runtime cross experimental";
const UNUSUAL: [&str; 11] =
    ["windows", "mac", "nightly", "beta", "pypy", "arm", "aarch", "musl", "i686", "dev", "true"];

fn is_platform(key: &str, value: &Value) -> bool {
    let version = as_text(value);
    let is_version =
        version.trim_start_matches(['^', '~', 'v', 'p', 'y']).starts_with(char::is_numeric);
    let is_platform = key.split(['-', '_']).any(|it| listed(PLATFORM_WORDS, &it.to_lowercase()));
    is_platform || is_version || entries(value).any(|(key, _)| listed("os target", key))
}

/// For each kind of work, its rows on the most usual platforms that `is_wanted` accepts.
pub fn rows(matrix: &Value, is_wanted: impl Fn(&Value) -> bool) -> Vec<Vec<Value>> {
    let mut rows = vec![Map::new()];
    let axes: Vec<_> = entries(matrix).filter(|(key, _)| !listed("include exclude", key)).collect();
    for (key, values) in &axes {
        let values = values.as_array().map_or(std::slice::from_ref(*values), Vec::as_slice);
        let with = |row: &Map<_, _>, value: &Value| {
            row.clone().into_iter().chain([((*key).clone(), value.clone())]).collect()
        };
        let product = rows.iter().cartesian_product(values).take(MOST_ROWS);
        rows = product.map(|(row, value)| with(row, value)).collect();
    }
    for excluded in items(&matrix["exclude"]) {
        rows.retain(|row| !entries(excluded).all(|(key, value)| row.get(key) == Some(value)));
    }
    let original = if axes.is_empty() && matrix["include"].is_array() {
        rows.drain(..).count() - 1
    } else {
        rows.len()
    };
    for more in items(&matrix["include"]).filter_map(Value::as_object) {
        let fits = |row: &&mut Map<_, _>| {
            axes.iter().all(|(key, _)| more.get(*key).is_none_or(|it| row.get(*key) == Some(it)))
        };
        if rows[..original].iter_mut().filter(fits).map(|row| row.extend(more.clone())).count() == 0
        {
            rows.push(more.clone());
        }
    }
    let mut rows: Vec<Value> = rows.into_iter().map(Value::Object).filter(is_wanted).collect();
    rows.sort_by_cached_key(oddity);
    let mut groups: Vec<Vec<Value>> = Vec::new();
    for row in rows {
        match groups.iter_mut().find(|group| work(&group[0]).eq(work(&row))) {
            Some(group) if oddity(&group[0]) == oddity(&row) => group.push(row),
            Some(_) => {}
            None => groups.push(vec![row]),
        }
    }
    groups
}

fn oddity(row: &Value) -> usize {
    let text = row.to_string().to_lowercase();
    UNUSUAL.iter().filter(|word| text.contains(*word)).count()
}

fn work(row: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(row).filter(|(key, value)| !is_platform(key, value))
}
