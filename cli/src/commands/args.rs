//! Commands and flags. Their doc comments are the help text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use lore_app::collect::Kind;
use lore_app::find::filters;
use lore_app::find::query::Fallback;
use lore_app::look_after::usage::MAX_DAYS;
use lore_app::share::transfer::ExportFormat;

use super::agents::{AgentCommand, InitArgs, SkillCommand};
use super::choices;
use super::dashboard::DashboardArgs;
use super::embed::EmbedArgs;
use super::ingest::{IngestArgs, RefreshArgs};
use super::lessons::{InboxCommand, LessonCommand};
use super::vault::{PurgeArgs, VaultCommand};

/// Compiles sources into a cited Markdown wiki for people and their coding agents
#[derive(Parser)]
#[command(name = "lore", bin_name = "lore", version, propagate_version = true)]
#[command(after_help = "Start with:\n  lore ingest ~/notes --apply\n  lore search \"retry policy\"")]
pub(super) struct Cli {
    /// Print one line of JSON: {"ok":true,"data":…}
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    /// The vault [default: $LORE_ROOT, the vault around the working folder, or your default vault]
    #[arg(long, global = true, value_name = "PATH", display_order = 100)]
    pub root: Option<PathBuf>,
    #[command(flatten)]
    pub length: super::length::Length,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Make a vault, or add what an existing one lacks
    Init(InitArgs),
    /// Turn files into cited pages, and keep the pages up to date with them
    Ingest(IngestArgs),
    /// Keep one fact, as a source and as a cited block
    Remember {
        /// The fact, in Markdown; `-` reads standard input
        text: String,
        /// The source's title, and the page's unless --page is given
        #[arg(long)]
        title: Option<String>,
        /// The page to add it to, by path or title; it is made if it is missing
        #[arg(long)]
        page: Option<String>,
        /// Keep and sync it even if it seems to hold a secret
        #[arg(long)]
        allow_sensitive: bool,
        /// The source id of the fact whose place it takes
        #[arg(long, value_name = "SOURCE")]
        replaces: Option<String>,
        /// The project that it belongs to [default: none; with --replaces, that of the old fact]
        #[arg(long)]
        project: Option<String>,
        /// Lines that show it; `refresh` flags the fact when they change. Can be repeated
        #[arg(long, value_name = "FILE:A-B")]
        cite: Vec<String>,
    },
    /// Look again at all that was ingested here: new, changed, moved and missing files
    Refresh(RefreshArgs),
    /// Refresh whenever those files change, until it is stopped
    Watch {
        /// Let it call your model for what a model compiled; otherwise only the new text is stored
        #[arg(long)]
        allow_model: bool,
    },
    /// Answer a question, with citations
    Ask {
        #[arg(required = true, value_name = "QUESTION")]
        words: Vec<String>,
        /// File the answer under wiki/analyses/
        #[arg(long)]
        save: bool,
        /// Answer from the vault as it was at a transaction, a run, or a time such as 2026-01-31T09:00:00Z
        #[arg(long, value_name = "POINT", conflicts_with = "save")]
        at: Option<String>,
        #[command(flatten)]
        filters: Filters,
    },
    /// Give the passages that answer a question, each with its file and lines
    Context {
        #[arg(required = true, value_name = "QUESTION")]
        words: Vec<String>,
        /// The most bytes that the JSON reply may take
        #[arg(long, value_name = "BYTES", default_value_t = lore_app::find::context::DEFAULT_BYTES)]
        budget: usize,
        /// Leave it out of the usage figures
        #[arg(long)]
        no_track: bool,
        #[command(flatten)]
        filters: Filters,
    },
    /// Give a project's decisions, recent facts and main pages
    Brief {
        /// Which one [default: that of the working folder]
        #[arg(long)]
        project: Option<String>,
        /// The most bytes that the JSON reply may take
        #[arg(long, value_name = "BYTES", default_value_t = lore_app::find::brief::DEFAULT_BYTES)]
        budget: usize,
    },
    /// Find pages
    Search(SearchArgs),
    /// Turn on search by meaning, with a model that runs on this machine
    Embed(EmbedArgs),
    /// Gather what is needed to answer a question
    #[command(subcommand)]
    Query(QueryCommand),
    /// Read, trace and move pages
    #[command(subcommand)]
    Wiki(WikiCommand),
    /// Add, inspect and withdraw sources
    #[command(subcommand)]
    Source(SourceCommand),
    /// Compile a source step by step, as an agent does
    #[command(subcommand)]
    Compile(CompileCommand),
    /// Show what a run would change, or did
    Diff { run: String },
    /// Write a validated run into the wiki
    Apply { run: String },
    /// Take back an applied run
    Rollback {
        run: String,
        #[command(flatten)]
        flags: UndoFlags,
    },
    /// Take back a command by the id that it printed; with no id, this copy's newest
    Undo {
        id: Option<String>,
        #[command(flatten)]
        flags: UndoFlags,
    },
    /// Remove a secret or a source from all pages and history, on every device
    Purge(PurgeArgs),
    /// See and accept text whose source was withdrawn or has changed
    #[command(subcommand)]
    Review(ReviewCommand),
    /// Show the history, newest first
    Log(LogArgs),
    /// Write wiki/ and raw/ as they were at some point
    Replay {
        /// A transaction id, a run id, or a time such as 2026-01-31T09:00:00Z
        #[arg(long, value_name = "POINT")]
        at: String,
        /// A new or empty folder
        #[arg(long, value_name = "DIR")]
        output: PathBuf,
    },
    /// List broken links, orphans, stale pages and likely duplicates
    Lint {
        /// Make a placeholder for each page that a broken link asks for
        #[arg(long)]
        fix: bool,
        /// Have your model compare related pages for contradictions
        #[arg(long)]
        deep: bool,
    },
    /// Make placeholders for names that several pages link to, and link their other mentions
    Grow {
        /// Only list what is missing
        #[arg(long, conflicts_with = "apply")]
        dry_run: bool,
        /// Have your model write summaries and reword flagged text; shows the diff and the cost
        #[arg(long)]
        write: bool,
        /// Store what --write shows
        #[arg(long, requires = "write")]
        apply: bool,
    },
    /// See the wiki, its evidence, its history and its use in a browser
    Dashboard(DashboardArgs),
    /// Summarise the vault
    Status,
    /// Check the form of settings, pages and links, and restore raw/
    Validate,
    /// Check every quote again, and list what is left undone
    Audit,
    /// Check the whole log, and the files against it; changes nothing
    Verify,
    /// Make the files, the index and the other projections again from the log
    Rebuild,
    /// Get the knowledge back after the log is damaged
    #[command(subcommand)]
    Recover(RecoverCommand),
    /// See which knowledge is used
    #[command(subcommand)]
    Usage(UsageCommand),
    /// Copy an Obsidian vault, an OKF bundle or an LLM wiki into wiki/, as one change
    Import {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Write the wiki as an OKF 0.2 bundle with standard links
    Export {
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Decide what is worth keeping from a coding task
    #[command(subcommand)]
    Capture(LessonCommand),
    /// Accept or reject what capture proposed
    #[command(subcommand)]
    Inbox(InboxCommand),
    /// Find coding agents, and install the Skills, the hooks and the MCP server for them
    #[command(subcommand)]
    Agent(AgentCommand),
    /// List the Skills, or install them in a folder
    #[command(subcommand)]
    Skill(SkillCommand),
    /// Read one of an agent's hook events on standard input, and print what the agent should know; always exits 0
    Hook {
        /// claude-code, codex, gemini-cli or cursor
        agent: String,
    },
    /// Serve the Model Context Protocol on standard input and output
    Mcp,
    /// Take over a vault that Lore 0.6 wrote
    #[command(subcommand)]
    Migrate(MigrateCommand),
    /// Print a script that completes commands and flags in your shell
    Completions { shell: clap_complete::Shell },
    /// How lore runs a converter in a process of its own. Not an interface
    #[command(hide = true)]
    Convert {
        #[arg(value_parser = choices::document_format())]
        format: &'static lore_convert::Format,
        cpu_seconds: u64,
    },
    /// Sync through git, and choose the default vault
    #[command(subcommand)]
    Vault(VaultCommand),
}

#[derive(Args)]
pub(super) struct Sensitive {
    /// Store a source even if it seems to hold a secret
    #[arg(long)]
    pub allow_sensitive: bool,
}

#[derive(Args)]
pub(super) struct SearchArgs {
    /// Words to look for; put `--` first if they start with a hyphen
    #[arg(required = true, value_name = "QUERY")]
    pub words: Vec<String>,
    /// The most pages to show
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(1..))]
    pub limit: u32,
    /// Find the string itself; letter case counts only if it has a capital
    #[arg(long)]
    pub exact: bool,
    /// Give only each page's path, title, excerpt and place
    #[arg(long)]
    pub brief: bool,
    #[command(flatten)]
    pub filters: Filters,
}

#[derive(Args)]
pub(super) struct Filters {
    /// Only this project, and what belongs to none
    #[arg(long)]
    project: Option<String>,
    /// Only pages and sources with this tag, or one nested under it
    #[arg(long)]
    tag: Option<String>,
    /// Only what is dated this day or later
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only sources and pages in this folder, or that match this glob
    #[arg(long = "in", value_name = "PLACE")]
    within: Option<String>,
    /// Also find stale and superseded pages, and what has been replaced
    #[arg(long)]
    include_inactive: bool,
}

impl From<Filters> for filters::Filters {
    fn from(Filters { project, tag, since, within, include_inactive }: Filters) -> Self {
        Self { project, tag, since, within, include_inactive }
    }
}

#[derive(Args)]
pub(super) struct PacketBudget {
    /// The most bytes that the JSON reply may take; 0 for whole pages, and parts of 100 KB [default: 30000]
    #[arg(long, value_name = "BYTES")]
    pub budget: Option<usize>,
}

#[derive(Args)]
pub(super) struct UndoFlags {
    /// First undo later work that changed the same blocks
    #[arg(long)]
    pub cascade: bool,
    /// Only show the diff
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum QueryCommand {
    /// The best pages for a question, and lines of the sources if the pages fall short
    Prepare {
        #[arg(required = true, value_name = "QUESTION")]
        words: Vec<String>,
        /// When to search the sources too [default: auto]
        #[arg(long, value_parser = choices::fallback())]
        fallback: Option<Fallback>,
        /// The most pages [default: the profile's, 20]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
        wiki_limit: Option<u32>,
        /// The most passages of sources [default: the profile's, 5]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
        raw_limit: Option<u32>,
        /// The most bytes that the JSON reply may take [default: 24000]
        #[arg(long, value_name = "BYTES")]
        budget: Option<usize>,
        /// Leave this question out of the usage figures
        #[arg(long)]
        no_track: bool,
        #[command(flatten)]
        filters: Filters,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum WikiCommand {
    /// Find pages
    Search(SearchArgs),
    /// List all pages
    List,
    /// Print a page, by path or title
    Show {
        path: String,
        /// As it was at a transaction, a run or a time
        #[arg(long, value_name = "POINT")]
        at: Option<String>,
    },
    /// Show who wrote each block, and on what evidence
    Blame { path: String },
    /// List the transactions that changed a page
    History { path: String },
    /// List a page's links, the links to it, and its broken ones
    Links { path: String },
    /// Move a page; links to it follow
    Rename { path: String, new: String },
    /// Move a page's blocks into another page; links to it follow
    Merge { path: String, into: String },
    /// Delete a page; links to it become plain text
    Delete { path: String },
    /// Rewrite the pages of an earlier release with short front matter and links that open; no word changes
    Tidy {
        /// Only list those pages
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum SourceCommand {
    /// Store a snapshot of a file, a folder, a web page, a repository or a diff
    Add {
        input: String,
        /// What the input is [default: inferred]
        #[arg(long, value_parser = choices::source_kind())]
        kind: Option<Kind>,
        /// Where a git_diff starts [default: HEAD~1]
        #[arg(long)]
        revision: Option<String>,
        /// Its title [default: its name]
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        sensitive: Sensitive,
    },
    /// Store a piece of text
    AddText {
        /// The text; `-` reads standard input
        text: String,
        /// Its title
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        sensitive: Sensitive,
    },
    /// Take a new snapshot if the source has changed
    #[command(group = clap::ArgGroup::new("which").required(true).args(["id", "all"]))]
    Sync {
        id: Option<String>,
        /// Every active source
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        sensitive: Sensitive,
    },
    /// Say where a source is on this device
    Bind { id: String, path: PathBuf },
    /// Put sources in a project, or in none
    Assign {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// The project's name
        #[arg(long, required_unless_present = "no_project")]
        project: Option<String>,
        /// Let every project see them
        #[arg(long, conflicts_with = "project")]
        no_project: bool,
    },
    /// List the sources that this device keeps somewhere else
    Bindings,
    /// List all sources
    List,
    /// Show a source and its latest snapshot
    Show { id: String },
    /// Print a source's text, or the lines that a citation names
    Read {
        /// A source's id, or a lore:// citation
        id: String,
        /// Only these lines, counted from 1
        #[arg(long, value_name = "A-B")]
        lines: Option<String>,
    },
    /// List a source's snapshots and runs
    History { id: String },
    /// List the pages that rest on a source
    Impact { id: String },
    /// Stop searching and syncing a source; its pages stay
    Tombstone { id: String },
    /// Make a source active again; withdrawn text does not come back
    Restore { id: String },
    /// Take a source's words out of every page, and tombstone it
    Withdraw {
        /// With --dry-run, also its title or the end of its path
        id: String,
        /// Only show the diff
        #[arg(long)]
        dry_run: bool,
        /// Give only the first few pages that it touches, and no diff
        #[arg(long)]
        brief: bool,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum CompileCommand {
    /// Start a run, and print the packet to write its Change Set from
    Prepare {
        #[arg(required_unless_present_any = ["review", "input"])]
        source_id: Option<String>,
        /// Store this file, folder or URL as the source first
        #[arg(long, conflicts_with_all = ["source_id", "snapshot", "review"])]
        input: Option<String>,
        /// The project of that input [default: the name of its git repository, if it is in one]
        #[arg(long, requires = "input")]
        project: Option<String>,
        #[command(flatten)]
        budget: PacketBudget,
        /// The snapshot to compile [default: the latest]
        #[arg(long, value_name = "ID")]
        snapshot: Option<String>,
        /// Compile a snapshot that is compiled already
        #[arg(long)]
        recompile: bool,
        /// Rewrite this flagged page from its live sources
        #[arg(long, value_name = "PATH", conflicts_with_all = ["source_id", "snapshot", "recompile"])]
        review: Option<String>,
    },
    /// Print a run and its packet
    Show {
        run: String,
        #[command(flatten)]
        budget: PacketBudget,
    },
    /// Quote lines of the run's snapshot, with their hash
    Evidence {
        run: String,
        /// The lines, counted from 1
        #[arg(long, value_name = "line:A-B")]
        locator: String,
    },
    /// Check a Change Set, and show its diff
    Submit {
        run: String,
        /// YAML or JSON; `-` reads standard input
        #[arg(long)]
        file: PathBuf,
    },
    /// List runs, newest first
    List,
    /// Give up a run that is not applied
    Cancel { run: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum ReviewCommand {
    /// List flagged blocks
    List,
    /// Accept a page as it stands
    Resolve { path: String },
}

#[derive(Args)]
pub(super) struct LogArgs {
    /// How many entries; 0 for all
    #[arg(long, default_value_t = 20, value_name = "N")]
    pub limit: usize,
    /// Only what changed this page
    #[arg(long, value_name = "PATH")]
    pub page: Option<String>,
    /// Only what names this source
    #[arg(long, value_name = "ID")]
    pub source: Option<String>,
    /// Only what this actor did, such as human:ada
    #[arg(long, value_name = "NAME")]
    pub actor: Option<String>,
    /// Show this device's own log instead: runs and recalls
    #[arg(long, conflicts_with_all = ["page", "source", "actor"])]
    pub device: bool,
    #[command(subcommand)]
    pub command: Option<LogCommand>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum LogCommand {
    /// Show one transaction and its diff
    Show { id: String },
    /// Write the whole log to one file
    Export {
        file: PathBuf,
        /// The form of the file
        #[arg(long, default_value = "segment", value_parser = choices::export_format())]
        format: ExportFormat,
    },
    /// Read an export into a new vault, or into a copy of the one that made it
    Import { file: PathBuf },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum RecoverCommand {
    /// Say whether the log needs recovery
    Status,
    /// Rebuild the log from what verifies, the segments, raw/ and wiki/
    Apply,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum UsageCommand {
    /// Count recalls by page, source and day
    Stats {
        /// The days to count
        #[arg(long, default_value_t = 30, value_name = "DAYS", value_parser = value_parser!(u32).range(1..=i64::from(MAX_DAYS)))]
        window: u32,
        /// Days without a recall before something is cold [default: the profile's, 90]
        #[arg(long, value_name = "DAYS", value_parser = value_parser!(u32).range(1..=i64::from(MAX_DAYS)))]
        cold: Option<u32>,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum MigrateCommand {
    /// List what a migration would do
    Plan,
    /// Say whether the vault needs one
    Status,
    /// Back the vault up, and migrate it
    Apply,
}
