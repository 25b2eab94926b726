//! What flags and the environment say, resolved once before a command runs.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lore_engine::text::{one_line, shorten};
use lore_engine::{Code, Error, Hash, Result, Timestamp};

use url::Url;

use crate::config::UserConfig;

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAX_CLIMB: usize = 64;
const VARIABLES: &str = "ROOT HOME ACTOR TIMEOUT LARK_CLI_BIN MCP_BUDGET DASHBOARD_TOKEN MODEL MODEL_PROVIDER MODEL_URL \
    MODEL_API_KEY MODEL_COMMAND MODEL_TIMEOUT MODEL_RETRIES MODEL_PARALLEL MODEL_MAX_OUTPUT_TOKENS MODEL_CONTEXT_TOKENS";

/// Time and chance, in place of the machine's.
pub struct Clock {
    /// The time, and random bytes.
    pub read: fn() -> (Timestamp, Hash),
    pub sleep: fn(Duration),
}

static FIXED_CLOCK: OnceLock<Clock> = OnceLock::new();

/// For the binary that the tests run, whose ids and times must be the same each time.
pub fn fix_clock(clock: Clock) {
    FIXED_CLOCK.get_or_init(|| clock);
}

pub(crate) struct Context {
    /// From `--root` or `LORE_ROOT`.
    root: Option<PathBuf>,
    lore_home: Option<PathBuf>,
    config_folder: Option<PathBuf>,
    home: Option<PathBuf>,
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
}

impl Context {
    pub(crate) fn new(root: Option<PathBuf>, operation: String) -> Self {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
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
            search_path: env::var_os("PATH").iter().flat_map(env::split_paths).collect(),
            actor: text("LORE_ACTOR").unwrap_or_else(|| format!("lore/{VERSION}")),
            human: format!("human:{}", text("USER").or_else(|| text("USERNAME")).unwrap_or_else(|| "unknown".into())),
            operation,
            timeout: timeout.flatten(),
            lark_cli: path("LORE_LARK_CLI_BIN").unwrap_or_else(|| "lark-cli".into()),
            dashboard_token: env::var("LORE_DASHBOARD_TOKEN").ok().filter(|token| !token.trim().is_empty()),
            notices: Mutex::new(ignored.into_iter().chain(mistyped_variables()).collect()),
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
        if let Some(root) = vault_above(Path::new(".")) {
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

    pub(crate) fn names_a_root(&self) -> bool {
        self.root.is_some()
    }

    pub(crate) fn place_for_new_vault(&self) -> Result<PathBuf> {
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

    /// Beside the settings, where no agent looks for Skills.
    pub(crate) fn place_for_replaced_skills(&self) -> Result<PathBuf> {
        let place = self.config_folder.as_ref().ok_or_else(no_home)?.join("replaced-skills");
        std::path::absolute(&place).map_err(|error| Error::storage("find", &place, &error))
    }

    /// Something that the user should know, though the command goes on.
    pub(crate) fn notice(&self, notice: impl Into<String>) {
        let notice = notice.into();
        if let Some(mut notices) = self.notices.lock().ok().filter(|notices| !notices.contains(&notice)) {
            notices.push(notice);
        }
    }

    /// How much the notices so far will take as JSON.
    pub(crate) fn notice_bytes(&self) -> usize {
        self.notices.lock().ok().and_then(|notices| serde_json::to_vec(&*notices).ok()).map_or(0, |json| json.len())
    }

    pub(crate) fn take_notices(&self) -> Vec<String> {
        self.notices.lock().map(|mut notices| std::mem::take(&mut *notices)).unwrap_or_default()
    }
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

pub(crate) fn now() -> Timestamp {
    let real = || Timestamp(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64));
    FIXED_CLOCK.get().map_or_else(real, |clock| (clock.read)().0)
}

pub(crate) fn sleep(duration: Duration) {
    FIXED_CLOCK.get().map_or(std::thread::sleep as fn(Duration), |clock| clock.sleep)(duration);
}

pub(crate) fn random() -> Result<Hash> {
    if let Some(clock) = FIXED_CLOCK.get() {
        return Ok((clock.read)().1);
    }
    let mut bytes = Hash::default();
    getrandom::fill(&mut bytes.0).map_err(Error::internal)?;
    Ok(bytes)
}

/// Below 2^53, so that JSON readers keep it exact.
pub(crate) fn random_number() -> Result<u64> {
    Ok(random()?.0[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte)) >> 11)
}

/// An id in Lore's form: a prefix and sixteen random digits.
pub(crate) fn random_id(prefix: &str) -> Result<String> {
    Ok(format!("{prefix}_{}", &random()?.to_string()[..16]))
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
