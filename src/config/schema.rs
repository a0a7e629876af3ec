//! Generates `checkrein.schema.json` from the types that read the configuration.

use std::{env, fs};

use schemars::generate::SchemaSettings;

#[test]
fn the_committed_schema_is_current() {
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<super::Config>();
    let generated = format!("{:#}\n", schema.as_value());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/checkrein.schema.json");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &generated).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), generated, "run `UPDATE_DOCS=1 cargo test`");
}
