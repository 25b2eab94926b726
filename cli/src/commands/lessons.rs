//! The `capture` and `inbox` commands.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Subcommand, ValueEnum};
use lore_app::add::lessons::one_step::{self, LessonRequest};
use lore_app::add::lessons::{self, MAX_FILE_BYTES, inbox, policy};
use lore_app::context::Context;
use lore_engine::Result;
use lore_engine::events::InboxStatus;

use super::input::{given_text, read_file};
use super::output::Output;

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum LessonCommand {
    /// Show the mode, and what waits in the inbox
    Status,
    /// Keep a lesson in one step: the policy judges it, and it goes to the inbox or to its page
    Lesson {
        /// What was learned, and why it is so; `-` reads standard input
        text: String,
        /// Its subject, and the title of its page
        #[arg(long)]
        title: String,
        /// architecture_decision, bug_root_cause, reusable_playbook, domain_constraint, non_obvious_behavior,
        /// failed_approach or test_boundary
        #[arg(long, default_value = "non_obvious_behavior")]
        category: String,
        /// From 0 to 1; 0.95 or more only for what was verified
        #[arg(long, default_value_t = 0.9)]
        confidence: f64,
        /// A doubt for the user to settle; can be repeated
        #[arg(long)]
        question: Vec<String>,
        /// The user has said to keep it, so it goes to its page unless the policy excludes it
        #[arg(long)]
        accept: bool,
    },
    /// Show a repository's uncommitted or just committed work, without what may not be kept
    Check {
        /// A folder in the repository
        #[arg(default_value = ".")]
        repo: PathBuf,
        /// What the task did
        #[arg(long, allow_hyphen_values = true)]
        summary: Option<String>,
    },
    /// Have the policy judge a lesson, and put it in the inbox unless it is excluded
    Propose {
        /// A draft in YAML or JSON; `-` reads standard input
        #[arg(long)]
        file: PathBuf,
    },
    /// Read or change the rules
    #[command(subcommand)]
    Policy(PolicyCommand),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum PolicyCommand {
    /// Print the policy and its hash
    Show,
    /// Check a policy; this needs no vault
    Validate {
        /// YAML or JSON; `-` reads standard input
        #[arg(long)]
        file: PathBuf,
    },
    /// Replace the policy
    Apply {
        /// YAML or JSON; `-` reads standard input
        #[arg(long)]
        file: PathBuf,
        /// Refuse unless the policy in force has this hash
        #[arg(long, value_name = "HASH")]
        expected_sha256: Option<String>,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum InboxCommand {
    /// List candidates, newest first
    List {
        /// Only those with this status
        #[arg(long, ignore_case = true)]
        status: Option<StatusFilter>,
    },
    /// Print a candidate
    Show { id: String },
    /// Store a candidate as a source, and prepare its run
    Accept {
        id: String,
        /// Put it on its page at once, as a fact, with no run to write
        #[arg(long)]
        apply: bool,
        /// That page, by path or title [default: the lesson's title]
        #[arg(long, requires = "apply")]
        page: Option<String>,
    },
    /// Turn down a candidate whose run is not applied
    Reject {
        id: String,
        /// Why
        #[arg(long, allow_hyphen_values = true)]
        reason: String,
    },
    /// Close a candidate whose run is applied
    Complete {
        id: String,
        /// The run that accepting it made
        #[arg(long)]
        run: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(super) enum StatusFilter {
    Pending,
    NeedsConfirmation,
    Accepted,
    Rejected,
    Completed,
}

impl From<StatusFilter> for InboxStatus {
    fn from(status: StatusFilter) -> Self {
        match status {
            StatusFilter::Pending => Self::Pending,
            StatusFilter::NeedsConfirmation => Self::NeedsConfirmation,
            StatusFilter::Accepted => Self::Accepted,
            StatusFilter::Rejected => Self::Rejected,
            StatusFilter::Completed => Self::Completed,
        }
    }
}

pub(super) fn run(command: LessonCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    let read_policy = |file: &Path| read_file(file, "a capture policy", MAX_FILE_BYTES);
    match command {
        LessonCommand::Status => out.reply(lessons::status(context)?),
        LessonCommand::Lesson { text, title, category, confidence, question: questions, accept: is_accepted } => {
            let request =
                LessonRequest { text: given_text(text)?, title, category, confidence, questions, is_accepted };
            out.reply(one_step::learn(context, request)?)
        }
        LessonCommand::Check { repo, summary } => {
            out.reply(lessons::check(context, &repo, &summary.unwrap_or_default())?)
        }
        LessonCommand::Propose { file } => {
            let (name, text) = read_file(&file, "a draft", MAX_FILE_BYTES)?;
            out.reply(lessons::propose(context, &text, &name)?)
        }
        LessonCommand::Policy(PolicyCommand::Show) => out.reply(policy::show(context)?),
        LessonCommand::Policy(PolicyCommand::Validate { file }) => {
            let (name, text) = read_policy(&file)?;
            out.reply(policy::validate(context, &text, &name)?)
        }
        LessonCommand::Policy(PolicyCommand::Apply { file, expected_sha256 }) => {
            let (name, text) = read_policy(&file)?;
            out.reply(policy::apply(context, &text, &name, expected_sha256.as_deref())?)
        }
    }
}

pub(super) fn inbox(command: InboxCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        InboxCommand::List { status } => out.reply(inbox::list(context, status.map(Into::into))?),
        InboxCommand::Show { id } => out.reply(inbox::show(context, &id)?),
        InboxCommand::Accept { id, apply: true, page } => out.reply(one_step::keep(context, &id, page)?),
        InboxCommand::Accept { id, .. } => out.reply(inbox::accept(context, &id)?),
        InboxCommand::Reject { id, reason } => out.reply(inbox::reject(context, &id, &reason)?),
        InboxCommand::Complete { id, run } => out.reply(inbox::complete(context, &id, &run)?),
    }
}
