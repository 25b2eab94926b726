//! The one error type: a stable code, a cause and a next step.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as programs see it. The serialised names are part of the JSON interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Internal,
    StorageError,
    InvalidArgument,
    PathEscapesVault,
    UnsupportedSourceKind,
    UnsupportedAgent,
    IgnoredSource,
    SensitiveContentDetected,
    VaultNotFound,
    SourceNotFound,
    CompileRunNotFound,
    CaptureCandidateNotFound,
    PageNotFound,
    TransactionNotFound,
    Conflict,
    AlreadyCompiled,
    InvalidRunState,
    MutationLockHeld,
    RecoveryRequired,
    MigrationRequired,
    UnsupportedVaultVersion,
    InvalidUserConfig,
    ValidationFailed,
    MigrationFailed,
    ModelFailed,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub cause: String,
    pub next_step: String,
    pub details: Option<Box<serde_json::Value>>,
    /// The file at fault, so that a disposable one can be replaced without troubling the user.
    pub damaged_file: Option<PathBuf>,
}

impl Error {
    pub fn new(code: Code, cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { code, cause: cause.into(), next_step: next_step.into(), details: None, damaged_file: None }
    }

    pub fn invalid(cause: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, cause, next_step)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, format!("lore hit a bug of its own: {cause}"), "Please report it, with this message")
    }

    pub fn damaged(file: &Path, cause: impl Display) -> Self {
        let cause = format!("{} is damaged: {cause}", file.display());
        let error = Self::new(Code::RecoveryRequired, cause, "Run `lore recover apply`");
        Self { damaged_file: Some(file.to_owned()), ..error }
    }

    pub fn out_of_memory() -> Self {
        let next_step = "Nothing is damaged; free some memory or raise its limit, then run the command again";
        Self::new(Code::StorageError, "there is not enough memory", next_step)
    }

    pub fn newer_format(what: impl Display) -> Self {
        let cause = format!("{what} was written by a newer release of lore");
        Self::new(Code::UnsupportedVaultVersion, cause, "Upgrade lore, then run the command again")
    }

    /// A failure to `verb` one of the vault's own files.
    pub fn storage(verb: &str, path: &Path, error: &io::Error) -> Self {
        use io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let next_step = match error.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => "Free some disk space, then run the command again",
            PermissionDenied | ReadOnlyFilesystem => "Check its permissions, then run the command again",
            _ => "Check that path and its disk, then run the command again",
        };
        Self::new(Code::StorageError, format!("cannot {verb} {}: {error}", path.display()), next_step)
    }

    pub fn with_details(self, details: serde_json::Value) -> Self {
        Self { details: Some(Box::new(details)), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}.", self.cause, self.next_step)
    }
}

impl std::error::Error for Error {}
