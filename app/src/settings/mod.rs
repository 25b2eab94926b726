//! A vault's own files: as `init` makes them, and as a migration leaves them.

pub mod document;
pub mod lesson_policy;

use std::path::Path;

use lore_decide::compile::{ChangeSet, LoreBlock};
use lore_engine::profile::Profile;
use lore_engine::text::decode;
use lore_engine::{Code, Error, Result, yaml};
use lore_projections::disk::Disk;
use lore_projections::records::SourceRecord;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

use self::lesson_policy::Policy;

/// The `version` in `lore.yaml`, which says how the vault's folder is laid out. Lore 0.6 wrote 1 to 4.
pub(crate) const VAULT_FORMAT: u32 = 5;
pub(super) const PROFILE: &str = "schema/profile.yaml";
pub(super) const MIGRATIONS: &str = "schema/migrations.yaml";
/// Files that a user may have already. The lines that are missing are added to theirs.
pub(super) const SHARED_FILES: [(&str, &[&str]); 2] = [
    (".gitignore", &[".lore/", "/log/events.redb*", "/log/device", ".lore-partial", ".DS_Store"]),
    // Git must not change line ends, as the log holds each file's exact bytes, nor stop a pull over what the log merges.
    (
        ".gitattributes",
        &["/wiki/** -text merge=union", "/raw/** -text merge=union", "/log/** -text", "/schema/** -text"],
    ),
];

/// The front matter of a page. Any other key is allowed, and keeps its exact text.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct FrontMatter {
    r#type: String,
    title: Option<String>,
    description: Option<String>,
    resource: Option<String>,
    tags: Option<Vec<String>>,
    aliases: Option<Vec<String>>,
    timestamp: Option<String>,
    lore: Option<LoreBlock>,
}

fn schema<T: JsonSchema>() -> String {
    format!("{:#}\n", SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().as_value())
}

fn default_profile() -> Result<Value> {
    serde_json::to_value(Profile::default()).map_err(Error::internal)
}

pub(super) fn defaults() -> Result<Vec<(&'static str, String)>> {
    Ok(vec![
        (".loreignore", ".env\n.env.*\nnode_modules/\n.git/\n".into()),
        (PROFILE, yaml::write(&default_profile()?)),
        (lesson_policy::PATH, Policy::default().text()),
        (MIGRATIONS, yaml::write(&json!({"version": VAULT_FORMAT, "migrations": []}))),
        ("schema/concept.schema.json", schema::<FrontMatter>()),
        ("schema/source.schema.json", schema::<SourceRecord>()),
        ("schema/change-set.schema.json", schema::<ChangeSet>()),
    ])
}

/// The text of `lore.yaml`.
pub(super) fn for_new_vault(root: &Path) -> String {
    let name = Value::from(root.file_name().unwrap_or_default().to_string_lossy());
    yaml::write(&json!({"version": VAULT_FORMAT, "name": name}))
}

/// The file with the `lines` that it lacks, if it lacks any.
pub(super) fn with_lines(disk: &Disk, path: &str, lines: &[&str]) -> Result<Option<Vec<u8>>> {
    let mut bytes = disk.read(path)?.unwrap_or_default();
    let text = decode(&bytes).unwrap_or_default().into_owned();
    let is_missing = |line: &&&str| !text.lines().any(|had| had.trim() == **line);
    let missing: String = lines.iter().filter(is_missing).map(|line| format!("{line}\n")).collect();
    // Git cannot read UTF-16, and bytes added to it would garble it.
    if bytes.contains(&0) {
        bytes = text.into_bytes();
    }
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend(missing.bytes());
    Ok((!missing.is_empty()).then_some(bytes))
}

/// An empty map if there is no such file.
fn read_map(disk: &Disk, path: &str) -> Result<Value> {
    let bytes = disk.read(path)?.unwrap_or_default();
    match decode(&bytes).ok_or_else(|| "it is not text".to_owned()).and_then(|text| yaml::parse(&text)) {
        Ok(Value::Null) => Ok(json!({})),
        Ok(map @ Value::Object(_)) => Ok(map),
        other => {
            let cause = format!("{path} cannot be read: {}", other.err().unwrap_or_else(|| "it is not a map".into()));
            Err(Error::new(Code::ValidationFailed, cause, "Mend it or delete it"))
        }
    }
}

/// The files that a migration replaces or adds, apart from `lore.yaml` and the list of migrations.
pub(super) fn migrated(disk: &Disk) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let mut files = vec![(PROFILE, yaml::write(&migrated_profile(read_map(disk, PROFILE)?)?).into_bytes())];
    for (path, text) in defaults()?.into_iter().filter(|(path, _)| ![PROFILE, MIGRATIONS].contains(path)) {
        if path.ends_with(".json") || disk.metadata(path)?.is_none() {
            files.push((path, text.into()));
        }
    }
    for (path, lines) in SHARED_FILES {
        files.extend(with_lines(disk, path, lines)?.map(|bytes| (path, bytes)));
    }
    Ok(files)
}

/// What its owner chose stays. What stood at Lore's default takes ours.
fn migrated_profile(mut own: Value) -> Result<Value> {
    fn lay_over(base: &mut Value, own: Value) {
        match (base.as_object_mut(), own) {
            (Some(base), Value::Object(own)) => {
                own.into_iter().for_each(|(key, own)| lay_over(base.entry(key).or_insert(Value::Null), own))
            }
            (_, Value::Null) => {}
            (_, own) => *base = own,
        }
    }
    for (pointer, lores) in [("/compile/max_changes", json!(8)), ("/compile/max_new_pages", json!(3))] {
        own.pointer_mut(pointer).filter(|value| **value == lores).map(Value::take);
    }
    if let Some(types) = own.get_mut("page_types").and_then(Value::as_array_mut) {
        let added = ["source", "topic", "analysis"].map(Value::from);
        types.retain(|known| !added.contains(known));
        types.extend(added);
    }
    let mut profile = default_profile()?;
    lay_over(&mut profile, own);
    Ok(profile)
}

pub(super) fn with_migration(disk: &Disk, record: &impl Serialize) -> Result<String> {
    let mut all = read_map(disk, MIGRATIONS)?["migrations"].as_array().cloned().unwrap_or_default();
    all.push(json!(record));
    Ok(yaml::write(&json!({"version": VAULT_FORMAT, "migrations": all})))
}

pub(super) fn with_current_format(disk: &Disk) -> Result<String> {
    let mut settings = read_map(disk, "lore.yaml")?;
    settings["version"] = VAULT_FORMAT.into();
    Ok(yaml::write(&settings))
}
