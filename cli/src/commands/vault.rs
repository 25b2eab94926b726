//! The `vault` commands, and `purge`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, Subcommand};
use lore_app::context::Context;
use lore_app::correct::purge::{self, PurgeTarget};
use lore_app::look_after::init;
use lore_app::share::sync;
use lore_app::share::sync::remotes::{self, RemoteBranch};
use lore_engine::Result;
use lore_engine::purge::MAX_SECRET_BYTES;

use super::input::read_text;
use super::output::Output;

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum VaultCommand {
    /// Print the default vault
    Default,
    /// Make a vault the default
    Use { path: PathBuf },
    /// Exchange changes with a git remote, and merge them
    Sync {
        #[command(flatten)]
        target: TargetArgs,
        /// Push even what seems to hold a secret
        #[arg(long)]
        allow_sensitive: bool,
    },
    /// Go to a new, empty remote, and drop the git history here; run it on each device after a purge
    Move {
        url: String,
        #[command(flatten)]
        target: TargetArgs,
        /// Push even what seems to hold a secret
        #[arg(long)]
        allow_sensitive: bool,
        /// Go ahead though the old remote cannot be reached, or your own files lose their git history
        #[arg(long)]
        yes: bool,
    },
    /// Say what is not synced yet, without using the network
    Status(TargetArgs),
    /// Add or list git remotes
    #[command(subcommand)]
    Remote(RemoteCommand),
    /// Get a vault from a git remote
    Clone {
        url: String,
        /// A new or empty folder [default: where `lore init` would make a vault]
        path: Option<PathBuf>,
        #[command(flatten)]
        target: TargetArgs,
        /// Leave your default vault as it is
        #[arg(long)]
        no_set_default: bool,
    },
}

#[derive(Args)]
pub(super) struct TargetArgs {
    /// The remote's name
    #[arg(long, default_value = "origin", value_name = "NAME")]
    remote: String,
    /// The branch [default: the one last used, or main]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

impl From<TargetArgs> for RemoteBranch {
    fn from(TargetArgs { remote, branch }: TargetArgs) -> Self {
        Self { remote, branch }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum RemoteCommand {
    /// Name a remote, making the vault a git repository if it is not one
    Add {
        name: String,
        url: String,
        /// The branch [default: the one last used, or main]
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
    },
    /// List the remotes
    List,
}

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true).args(["source", "text_file"]))]
pub(super) struct PurgeArgs {
    /// The source to remove, with all that only it gave
    #[arg(long, value_name = "ID")]
    source: Option<String>,
    /// A file that holds the secret to remove; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    text_file: Option<PathBuf>,
    /// Do it. It cannot be undone; without this you get a preview
    #[arg(long)]
    yes: bool,
}

pub(super) fn vault(command: VaultCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        VaultCommand::Default => out.reply(init::default_vault(context)?),
        VaultCommand::Use { path } => out.reply(init::use_vault(context, &path)?),
        VaultCommand::Sync { target, allow_sensitive } => {
            out.announce("Syncing");
            out.reply(sync::sync(context, &target.into(), allow_sensitive)?)
        }
        VaultCommand::Move { url, target, allow_sensitive, yes } => {
            out.announce("Moving");
            out.reply(sync::moving::move_to(context, &target.into(), &url, allow_sensitive, yes)?)
        }
        VaultCommand::Status(target) => out.reply(remotes::status(context, &target.into())?),
        VaultCommand::Remote(RemoteCommand::Add { name, url, branch }) => {
            out.reply(remotes::add(context, &RemoteBranch { remote: name, branch }, &url)?)
        }
        VaultCommand::Remote(RemoteCommand::List) => out.reply(remotes::list(context)?),
        VaultCommand::Clone { url, path, target, no_set_default } => {
            out.announce("Cloning");
            out.reply(remotes::clone(context, &target.into(), &url, path, !no_set_default)?)
        }
    }
}

pub(super) fn purge(args: PurgeArgs, context: &Context, out: &Output) -> Result<ExitCode> {
    let subject = match args.text_file {
        // Room for any encoding of the longest secret, which is measured once it is decoded.
        Some(file) => PurgeTarget::Secret(read_text(&file, "Put the secret in it", 16 * MAX_SECRET_BYTES)?.1),
        None => PurgeTarget::Source(args.source.unwrap_or_default()),
    };
    out.reply(out.while_busy("Searching the history", || purge::purge(context, &subject, args.yes))?)
}
