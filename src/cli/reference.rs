//! The files in `docs/` that are made from the parsers, and must not drift from them.

use std::path::Path;

use clap::CommandFactory;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Map, Value, json};

use super::{damascus, overview};
use crate::config::{self, Config};
use crate::finding::Rule;
use crate::install::help::every_command;
use crate::runner::RUNNERS;

const REGENERATE: &str = "REGENERATE=1 cargo test --lib cli::reference";

fn commands() -> String {
    let mut page =
        format!("# Commands\n\nWhat `-h` prints for each command. `{REGENERATE}` writes this page.\n");
    for mut command in [overview::program(), damascus::Cli::command()].iter().flat_map(every_command) {
        let name = command.get_bin_name().unwrap().to_owned();
        let level = "#".repeat(name.split(' ').count());
        let help = command.render_help().to_string();
        let lines: String = help.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
        page += &format!("\n{level} {name}\n\n```text\n{lines}```\n");
    }
    page
}

/// Drops nulls, which TOML lacks, and the formats that only Rust knows, which editors warn of.
fn for_toml(schema: &mut Schema) {
    schema.remove("format");
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        let only = types.iter().find(|it| *it != "null").cloned().unwrap();
        schema.insert("type".to_owned(), only);
    }
}

fn schema() -> Value {
    let settings = SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(for_toml)).into_generator();
    let mut schema = generator.into_root_schema_for::<Config>().to_value();
    schema["title"] = config::FILE.into();
    schema["$comment"] = format!("Written by `{REGENERATE}`").into();
    let rules = &mut schema["properties"]["rules"];
    let level = std::mem::replace(&mut rules["additionalProperties"], false.into());
    let reference = |name: &&str| ((*name).to_owned(), json!({"$ref": "#/definitions/level"}));
    rules["properties"] = Rule::NAMES.iter().map(reference).collect::<Map<_, _>>().into();
    schema["definitions"] = json!({"level": level});
    schema["properties"]["suite"]["items"]["properties"]["runner"]["enum"] =
        RUNNERS.iter().map(|runner| runner.name()).collect();
    schema
}

#[track_caller]
fn assert_current(file: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let found = std::fs::read_to_string(path).unwrap_or_default();
    let difference = similar::TextDiff::from_lines(found.as_str(), expected).unified_diff().to_string();
    assert!(found == expected, "{difference}\n{file} is out of date; run `{REGENERATE}`");
}

#[test]
fn the_command_reference_is_current() {
    assert_current("docs/commands.md", &commands());
}

#[test]
fn the_schema_is_current() {
    assert_current("docs/stdd.schema.json", &format!("{:#}\n", schema()));
}

/// A value that has every key of `schema`.
fn sample(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let keys = schema["properties"].as_object().into_iter().flatten();
            keys.map(|(key, inner)| (key.clone(), sample(inner))).collect()
        }
        Some("array") => json!([sample(&schema["items"])]),
        Some("string") => schema["enum"].get(0).cloned().unwrap_or("word".into()),
        Some("boolean") => true.into(),
        Some(_) => 1.into(),
        None => "off".into(),
    }
}

#[test]
fn every_key_of_the_schema_is_a_setting() {
    let settings = toml::to_string(&sample(&schema())).unwrap();
    assert!(settings.contains("changed_threshold") && settings.contains("test-changed"), "{settings}");
    Config::parse(settings.as_bytes()).unwrap();
}
