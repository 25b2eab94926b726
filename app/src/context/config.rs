//! The user's `config.yaml`, which names the default vault and the model.

use std::path::{Path, PathBuf};

use lore_engine::text::{decode, one_line, shorten};
use lore_engine::{Code, Error, Result, yaml};
use lore_projections::disk::Disk;
use serde_json::{Map, Value, json};

pub(crate) struct UserConfig {
    path: PathBuf,
    /// Keys that this release does not know are kept.
    values: Map<String, Value>,
    text: String,
}

impl UserConfig {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let invalid = |cause: &str| {
            Error::new(
                Code::InvalidUserConfig,
                format!("{} is not valid: {cause}", path.display()),
                "Mend it or delete it",
            )
        };
        let text = match std::fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
            Err(error) => return Err(invalid(&error.to_string())),
            Ok(bytes) => decode(&bytes).ok_or_else(|| invalid("it is not text"))?.into_owned(),
        };
        let values = match yaml::parse(&text).map_err(|cause| invalid(&cause))? {
            Value::Object(values) => values,
            Value::Null => Map::new(),
            _ => return Err(invalid("it is not a map of settings")),
        };
        let is_absolute =
            |value: &Value| value.is_null() || value.as_str().is_some_and(|path| Path::new(path).is_absolute());
        if !values.get("default_vault").is_none_or(is_absolute) {
            return Err(invalid("default_vault must be an absolute path"));
        }
        Ok(Self { path: path.to_owned(), values, text })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn values(&self) -> &Map<String, Value> {
        &self.values
    }

    pub(crate) fn unknown_keys(&self) -> impl Iterator<Item = String> {
        let unknown = self.values.keys().filter(|key| !["version", "default_vault", "model"].contains(&key.as_str()));
        unknown.map(|key| shorten(&one_line(key), 40))
    }

    pub(crate) fn model(&self) -> Option<&Value> {
        self.values.get("model").filter(|model| !model.is_null())
    }

    pub(crate) fn default_vault(&self) -> Option<PathBuf> {
        self.values.get("default_vault")?.as_str().map(PathBuf::from)
    }

    pub(crate) fn set_default_vault(self, root: &Path) -> Result<()> {
        if self.default_vault().as_deref() == Some(root) {
            return Ok(());
        }
        self.set("default_vault", json!(root.to_string_lossy()))
    }

    pub(crate) fn set(mut self, key: &str, value: Value) -> Result<()> {
        let others = self.text.lines().filter(|line| !line.starts_with(&format!("{key}:")));
        let mut text: String = others.flat_map(|line| [line, "\n"]).collect();
        let version = (!self.values.contains_key("version")).then(|| ("version", json!(1)));
        for (key, value) in version.into_iter().chain([(key, value)]) {
            text += &yaml::write(&json!({ key: value }));
            self.values.insert(key.into(), value);
        }
        // Editing by lines keeps the comments, but does not suit every layout.
        let values = Value::from(self.values);
        if yaml::parse::<Value>(&text).as_ref() != Ok(&values) {
            text = yaml::write(&values);
        }
        write_settings(&self.path, text.as_bytes())
    }
}

/// People keep their settings in a repository of their own, and link to them.
pub(crate) fn write_settings(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = dunce::canonicalize(path).unwrap_or_else(|_| path.into());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Disk::new(path.parent().unwrap_or(&path)).write_durably(&name, bytes)
}
