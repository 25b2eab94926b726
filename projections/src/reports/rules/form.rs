//! Whether the vault's settings and the pages' front matter have the right form.

use lore_engine::text::decode;
use lore_engine::{Result, yaml};
use serde_json::Value;

use super::{Inspection, Problem};

const YAML_FILES: [&str; 3] = ["lore.yaml", "schema/profile.yaml", "schema/migrations.yaml"];
const JSON_FILES: [&str; 3] =
    ["schema/concept.schema.json", "schema/source.schema.json", "schema/change-set.schema.json"];

pub(super) fn missing_settings(vault: &Inspection) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for path in YAML_FILES.into_iter().chain(JSON_FILES) {
        if vault.disk.read(path)?.is_none() {
            problems.push(Problem::at(path, "It is missing. Run `lore init` to make it again."));
        }
    }
    Ok(problems)
}

pub(super) fn invalid_yaml(vault: &Inspection) -> Result<Vec<Problem>> {
    unreadable(vault, &YAML_FILES, yaml::parse)
}

pub(super) fn invalid_json(vault: &Inspection) -> Result<Vec<Problem>> {
    unreadable(vault, &JSON_FILES, |text| serde_json::from_str(text).map_err(|error| error.to_string()))
}

fn unreadable(vault: &Inspection, paths: &[&str], parse: fn(&str) -> Result<Value, String>) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for path in paths {
        let Some(bytes) = vault.disk.read(path)? else { continue };
        if let Err(cause) = decode(&bytes).map_or(Err("it is not text".into()), |text| parse(&text)) {
            let message = format!("It cannot be read: {cause}. Mend it, or delete it and run `lore init`.");
            problems.push(Problem::at(path, message));
        }
    }
    Ok(problems)
}

pub(super) fn invalid_front_matter(vault: &Inspection) -> Result<Vec<Problem>> {
    vault.pages_where(|page| Some(format!("Its front matter is not valid: {}.", page.fields.problem.as_ref()?)))
}

pub(super) fn missing_front_matter(vault: &Inspection) -> Result<Vec<Problem>> {
    vault.pages_where(|page| {
        let is_missing = page.fields.problem.is_none() && !page.fields.has_front_matter;
        is_missing.then_some("It has no front matter. Add one with a `type`.")
    })
}

pub(super) fn missing_type(vault: &Inspection) -> Result<Vec<Problem>> {
    vault.pages_where(|page| {
        let is_missing = page.fields.problem.is_none() && page.fields.has_front_matter && !page.has_type;
        is_missing.then_some("Its front matter has no `type`.")
    })
}
