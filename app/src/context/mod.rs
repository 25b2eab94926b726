//! What flags and the environment say, resolved once before a command runs.

pub mod clock;
mod config;

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use lore_decide::undo::WATCHER;
use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Result};
use lore_inference::chat::{Model, Setup};
use lore_skills::Home;
use url::Url;

use self::config::UserConfig;
pub(crate) use self::config::write_settings;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAX_CLIMB: usize = 64;
const VARIABLES: &str = "ROOT HOME ACTOR HOOKS TIMEOUT LARK_CLI_BIN MCP_BUDGET DASHBOARD_TOKEN MODEL MODEL_PROVIDER MODEL_URL \
    MODEL_API_KEY MODEL_COMMAND MODEL_TIMEOUT MODEL_RETRIES MODEL_PARALLEL MODEL_MAX_OUTPUT_TOKENS MODEL_CONTEXT_TOKENS \
    MODEL_EFFORT";

pub struct Context {
    /// From `--root` or `LORE_ROOT`.
    root: Option<PathBuf>,
    lore_home: Option<PathBuf>,
    config_folder: Option<PathBuf>,
    home: Option<PathBuf>,
    /// Where the search for a vault and for a project starts.
    pub working_folder: PathBuf,
    /// The folders of `PATH`.
    pub search_path: Vec<PathBuf>,
    pub actor: String,
    /// The actor of hand edits.
    pub human: String,
    /// The command's name, for whoever waits on its lock.
    pub operation: String,
    /// From `LORE_TIMEOUT`: how long a download, a converter, git, a model or `lark-cli` may take.
    pub timeout: Option<Duration>,
    pub lark_cli: PathBuf,
    pub dashboard_token: Option<String>,
    notices: Mutex<Vec<String>>,
    /// The vault that the command has opened to write, and how many transactions that had then.
    written: Mutex<Option<(PathBuf, u64)>>,
    /// Why nothing more may be written.
    stopped: OnceLock<Error>,
}

impl Context {
    pub fn new(root: Option<PathBuf>, operation: String) -> Self {
        let text =
            |name| env::var(name).ok().map(|value| shorten(&one_line(&value), 100)).filter(|value| !value.is_empty());
        let home = env::home_dir();
        let config_folder = path("LORE_HOME")
            .or_else(|| Some(path("XDG_CONFIG_HOME")?.join("lore")))
            .or_else(|| Some(path("APPDATA").filter(|_| cfg!(windows))?.join("Lore")))
            .or_else(|| Some(home.as_ref()?.join(".config/lore")));
        let timeout = text("LORE_TIMEOUT")
            .map(|seconds| Duration::try_from_secs_f64(seconds.trim().parse::<f64>().ok()?.min(1e6)).ok());
        let ignored =
            (timeout == Some(None)).then(|| "LORE_TIMEOUT is ignored: give it in seconds, such as 90.".into());
        Self {
            root: root.or_else(|| path("LORE_ROOT")),
            lore_home: path("LORE_HOME"),
            config_folder,
            home,
            working_folder: ".".into(),
            search_path: env::var_os("PATH").iter().flat_map(env::split_paths).collect(),
            actor: text("LORE_ACTOR")
                .unwrap_or_else(|| [if operation == "watch" { WATCHER } else { "lore/" }, VERSION].concat()),
            human: format!("human:{}", text("USER").or_else(|| text("USERNAME")).unwrap_or_else(|| "unknown".into())),
            operation,
            timeout: timeout.flatten(),
            lark_cli: path("LORE_LARK_CLI_BIN").unwrap_or_else(|| "lark-cli".into()),
            dashboard_token: env::var("LORE_DASHBOARD_TOKEN").ok().filter(|token| !token.trim().is_empty()),
            notices: Mutex::new(ignored.into_iter().chain(mistyped_variables()).collect()),
            written: Mutex::default(),
            stopped: OnceLock::new(),
        }
    }

    pub(crate) fn config(&self) -> Result<UserConfig> {
        self.config_if_any()?.ok_or_else(no_home)
    }

    /// None where there is no home folder to keep one in.
    pub(crate) fn config_if_any(&self) -> Result<Option<UserConfig>> {
        let Some(folder) = &self.config_folder else { return Ok(None) };
        let config = UserConfig::load(&folder.join("config.yaml"))?;
        for key in config.unknown_keys() {
            self.notice(format!("{}: there is no setting {key}, so it has no effect.", config.path().display()));
        }
        Ok(Some(config))
    }

    /// The user's chat model, if they have set one.
    pub(crate) fn model(&self) -> Result<Option<Model>> {
        let config = self.config_if_any()?;
        Model::configured(&Setup {
            config: config.as_ref().map(|config| (config.path(), config.values())),
            timeout: self.timeout,
            notice: &|notice| self.notice(notice),
            sleep: clock::sleep,
        })
    }

    /// `what` needs the model, such as "`lint --deep`".
    pub(crate) fn required_model(&self, what: &str) -> Result<Model> {
        self.model()?.ok_or_else(|| {
            Error::invalid(
                format!("{what} needs a model, and none is set"),
                "Set LORE_MODEL and LORE_MODEL_URL, or `model:` in your config.yaml",
            )
        })
    }

    /// For a command whose main job is something else, so it says which vault it displaced.
    pub(crate) fn make_default(&self, config: UserConfig, root: &Path) -> Result<PathBuf> {
        let before = config.default_vault().filter(|before| before != root);
        config.set_default_vault(root)?;
        if let Some(before) = before {
            self.notice(format!(
                "Your default vault was {}. `lore vault use <path>` goes back to it.",
                before.display()
            ));
        }
        Ok(root.into())
    }

    /// The vault that commands work on: from `--root`, `LORE_ROOT`, the working folder, or the user's default.
    pub(crate) fn find_vault(&self) -> Result<PathBuf> {
        if let Some(root) = &self.root {
            return vault_above(root).ok_or_else(|| no_vault_at(root));
        }
        if let Some(root) = vault_above(&self.working_folder) {
            return Ok(root);
        }
        match self.config()?.default_vault() {
            Some(default) => vault_at(&default).ok_or_else(|| no_vault_at(&default)),
            None => vault_at(&self.place_for_new_vault()?).ok_or_else(|| {
                Error::new(
                    Code::VaultNotFound,
                    "there is no vault here, and no default one",
                    "Run `lore init`, or pass --root",
                )
            }),
        }
    }

    pub fn names_a_root(&self) -> bool {
        self.root.is_some()
    }

    pub fn place_for_new_vault(&self) -> Result<PathBuf> {
        let in_lore_home = || Some(self.lore_home.as_ref()?.join("vault"));
        self.root.clone().or_else(in_lore_home).or_else(|| Some(self.home.as_ref()?.join(".lore"))).ok_or_else(no_home)
    }

    pub(crate) fn home(&self) -> Result<&Path> {
        let none = || Error::new(Code::InvalidUserConfig, "there is no home folder to find agents in", "Set HOME");
        self.home.as_deref().ok_or_else(none)
    }

    /// A path or a `file:` address as a page may show it: from `~`, if it is in this or any other user's home folder.
    pub(crate) fn without_home(&self, place: &str) -> String {
        let path = place.strip_prefix("file://").unwrap_or(place);
        let home = self.home.iter().flat_map(|home| [Some(home.clone()), dunce::canonicalize(home).ok()]).flatten();
        let spellings = home.flat_map(|home| {
            [Url::from_file_path(&home).ok().map(|url| url.path().into()), Some(home.display().to_string())]
        });
        let own =
            spellings.flatten().find_map(|home: String| path.strip_prefix(&home).filter(|rest| rest.starts_with('/')));
        let anyones = || {
            let within = ["/home/", "/Users/", "/C:/Users/"].iter().find_map(|homes| path.strip_prefix(homes))?;
            within.find('/').map(|at| &within[at..])
        };
        own.or_else(anyones).map_or(place.into(), |rest| format!("~{rest}"))
    }

    pub(crate) fn agents_home(&self) -> Result<Home> {
        let (claude, codex, gemini) = (path("CLAUDE_CONFIG_DIR"), path("CODEX_HOME"), path("GEMINI_CLI_HOME"));
        Ok(Home { folder: self.home()?.into(), claude, codex, gemini })
    }

    /// A place beside the user's settings, where no agent looks.
    pub(crate) fn own_place(&self, name: &str) -> Result<PathBuf> {
        let place = self.config_folder.as_ref().ok_or_else(no_home)?.join(name);
        std::path::absolute(&place).map_err(|error| Error::storage("find", &place, &error))
    }

    /// From now on, whatever would write fails with `reason`. Another thread may call it.
    pub fn stop_writes(&self, reason: Error) {
        self.stopped.get_or_init(|| reason);
    }

    pub(crate) fn refuse_if_stopped(&self) -> Result<()> {
        self.stopped.get().map_or(Ok(()), |reason| Err(Error::new(reason.code, &reason.cause, &reason.next_step)))
    }

    pub(crate) fn note_writing(&self, root: &Path, transactions: u64) {
        self.written.lock().into_iter().for_each(|mut written| _ = written.get_or_insert((root.into(), transactions)));
    }

    pub(crate) fn take_written(&self) -> Option<(PathBuf, u64)> {
        self.written.lock().ok()?.take()
    }

    /// Something that the user should know, though the command goes on.
    pub fn notice(&self, notice: impl Into<String>) {
        let notice = notice.into();
        if let Some(mut notices) = self.notices.lock().ok().filter(|notices| !notices.contains(&notice)) {
            notices.push(notice);
        }
    }

    pub(crate) fn notice_count(&self) -> usize {
        self.notices.lock().map_or(0, |notices| notices.len())
    }

    pub(crate) fn keep_first_notices(&self, count: usize) {
        self.notices.lock().into_iter().for_each(|mut notices| notices.truncate(count));
    }

    /// How much the notices so far will take as JSON.
    pub(crate) fn notice_bytes(&self) -> usize {
        self.notices.lock().ok().and_then(|notices| serde_json::to_vec(&*notices).ok()).map_or(0, |json| json.len())
    }

    pub fn take_notices(&self) -> Vec<String> {
        self.notices.lock().map(|mut notices| std::mem::take(&mut *notices)).unwrap_or_default()
    }
}

fn path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// A notice for each variable that is nearly one of ours.
fn mistyped_variables() -> impl Iterator<Item = String> {
    env::vars_os().filter_map(|(name, _)| {
        let given = name.to_str()?.strip_prefix("LORE_")?;
        let (distance, meant) =
            VARIABLES.split_whitespace().map(|known| (strsim::osa_distance(given, known), known)).min()?;
        let is_near = distance == 1 || (distance > 1 && given.starts_with("MODEL_"));
        is_near.then(|| format!("There is no setting LORE_{given}, so it has no effect. The nearest is LORE_{meant}."))
    })
}

fn vault_at(folder: &Path) -> Option<PathBuf> {
    dunce::canonicalize(folder).ok().filter(|folder| folder.join("lore.yaml").is_file())
}

pub(crate) fn vault_above(start: &Path) -> Option<PathBuf> {
    dunce::canonicalize(start).ok()?.ancestors().take(MAX_CLIMB).find_map(vault_at)
}

pub(crate) fn no_vault_at(path: &Path) -> Error {
    let cause = format!("there is no vault at {}", path.display());
    Error::new(Code::VaultNotFound, cause, "Check the path, or make a vault there with `lore init`")
}

fn no_home() -> Error {
    Error::new(Code::InvalidUserConfig, "there is no home folder to keep settings in", "Set LORE_HOME")
}
