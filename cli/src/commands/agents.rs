//! `init`, `agent` and `skill`: their flags, and the picker that stands in for them on a terminal.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use lore_app::context::Context;
use lore_app::find::embed::is_untried;
use lore_app::look_after::agents::{self, AgentStatus, Selection, as_model, uninstall};
use lore_app::look_after::init;
use lore_engine::{Error, Result};

use super::embed::{self, EmbedArgs};
use super::output::Output;
use super::prompt::{agrees, ask, has_a_person};
use super::screen::{Screen, printable};
use super::views::{Menu, View};

#[derive(clap::Args)]
pub(super) struct InitArgs {
    /// Where [default: --root, $LORE_HOME/vault or ~/.lore]
    path: Option<PathBuf>,
    /// Install the Skills for codex, claude-code, trae, trae-cn, cursor or gemini-cli; can be repeated
    #[arg(long)]
    agent: Vec<String>,
    /// Install the Skills in this folder; can be repeated
    #[arg(long, value_name = "DIR")]
    skill_target: Vec<PathBuf>,
    /// Install the Skills for every agent that is found
    #[arg(long)]
    auto_install: bool,
    /// Also add lore's hooks and MCP server to those agents' settings
    #[arg(long)]
    hooks: bool,
    /// Have claude, codex or gemini write pages and answers, with no key
    #[arg(long, value_name = "AGENT")]
    agent_as_model: Option<String>,
    /// Replace Skills that you or Lore 0.6 wrote, and keep a copy of each
    #[arg(long)]
    force_skills: bool,
    /// Ask which agents, even with no terminal
    #[arg(long)]
    interactive: bool,
    /// Install nothing for coding agents
    #[arg(long, conflicts_with_all = ["agent", "skill_target", "auto_install", "hooks", "force_skills", "interactive"])]
    no_agent_install: bool,
    /// Leave your default vault as it is
    #[arg(long)]
    no_set_default: bool,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(super) enum AgentCommand {
    /// Show which agents are here, and whether their Skills are current
    Status,
    /// Add missing Skills, and update those that you have not changed
    Install(Choice),
    /// Take out the Skills, the hooks and the MCP server that lore added
    Uninstall {
        /// Only for these [default: all]
        #[arg(value_name = "AGENT")]
        agents: Vec<String>,
    },
}

#[derive(clap::Args)]
pub(super) struct Choice {
    /// codex, claude-code, trae, trae-cn, cursor or gemini-cli
    #[arg(value_name = "AGENT")]
    agents: Vec<String>,
    /// Every agent that is found
    #[arg(long)]
    auto: bool,
    /// Also add lore's hooks and MCP server to their settings; with no agent named, for every one that is found
    #[arg(long)]
    hooks: bool,
    /// A folder that some other agent reads Skills from; can be repeated
    #[arg(long, value_name = "DIR")]
    target: Vec<PathBuf>,
    /// Replace Skills that you or Lore 0.6 wrote, and keep a copy of each
    #[arg(long)]
    force: bool,
    /// Ask which agents, even with no terminal
    #[arg(long)]
    interactive: bool,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(super) enum SkillCommand {
    /// List the Skills that come with lore
    List,
    /// Copy Skills into a folder
    Install {
        /// Which ones [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Where [default: ~/.agents/skills]
        #[arg(long, value_name = "DIR")]
        target: Option<PathBuf>,
        /// Replace those that are there, and keep a copy of any that you may have changed
        #[arg(long)]
        force: bool,
    },
}

pub(super) fn init(args: InitArgs, context: &Context, out: &Output) -> Result<ExitCode> {
    let choice = Choice {
        agents: args.agent,
        auto: args.auto_install,
        hooks: args.hooks,
        target: args.skill_target,
        force: args.force_skills,
        interactive: args.interactive,
    };
    let flagged = choice.selection(context, out)?;
    args.agent_as_model.iter().try_for_each(|agent| as_model::choose(context, agent))?;
    let all_ready = || {
        let detected = agents::detected(context);
        !detected.is_empty() && detected.iter().all(|agent| agent.ready && agent.hooks != Some(false))
    };
    let asks = choice.interactive || (!args.no_agent_install && choice.is_open_on_terminal(out) && !all_ready());
    let choose = || if asks { pick(context, flagged) } else { Ok(flagged) };
    let made = init::init(context, args.path, !args.no_set_default, choose)?;
    let (root, exit) = (made.reply.root.clone(), out.reply(made)?);
    // Flags about agents are a script's, which must not be stopped by a question.
    let may_ask = !args.no_agent_install && choice.is_open_on_terminal(out);
    if may_ask && let Some(agent) = model_wanted(context) {
        as_model::choose(context, &agent)?;
        out.print_notices();
    }
    if may_ask && is_untried(&root) && embed::is_wanted() {
        let context = Context::new(Some(root), "embed".into());
        let out = Output { context: &context, ..*out };
        return Ok(embed::run(EmbedArgs::default(), &context, &out).unwrap_or_else(|error| out.failure(&error)));
    }
    Ok(exit)
}

pub(super) fn agent(command: AgentCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        AgentCommand::Status => {
            let status = agents::status(context)?;
            agents::mention_outdated(context, &status);
            out.reply(status)
        }
        AgentCommand::Uninstall { agents } => out.reply(uninstall::uninstall(context, &agents)?),
        AgentCommand::Install(choice) => {
            let mut selection = choice.selection(context, out)?;
            if choice.interactive || choice.is_open_on_terminal(out) {
                selection = pick(context, selection)?;
            } else if choice.hooks && has_a_person(out) {
                selection.hooks = agrees_to_hooks(context, &selection)?;
            } else if choice.is_open() && !choice.hooks {
                context.notice("No agent was chosen. Name one, or add --auto or --target.");
            }
            let installations = agents::install(context, &selection)?;
            if choice.auto {
                agents::mention_outdated(context, &agents::detected(context));
            }
            out.reply(installations)
        }
    }
}

pub(super) fn skill(command: SkillCommand, context: &Context, out: &Output) -> Result<ExitCode> {
    match command {
        SkillCommand::List => out.reply(agents::skill_names()),
        SkillCommand::Install { names, target, force } => {
            out.reply(agents::install_skills(context, &names, target.as_deref(), force)?)
        }
    }
}

impl Choice {
    fn selection(&self, context: &Context, out: &Output) -> Result<Selection> {
        if self.interactive && out.json {
            let next_step = "Leave one of them out; with --json, name the agents";
            return Err(Error::invalid("--interactive cannot be combined with --json", next_step));
        }
        let mut selection = Selection::default();
        (selection.force, selection.hooks) = (self.force, self.hooks);
        self.agents.iter().try_for_each(|name| selection.add_agent(context, name))?;
        if self.auto || (self.hooks && self.is_open() && !self.interactive && !has_a_person(out)) {
            selection.add_detected(context)?;
        }
        self.target.iter().try_for_each(|folder| selection.add_folder(context, folder))?;
        selection.check(context).map(|()| selection)
    }

    /// No flag says where the Skills go.
    fn is_open(&self) -> bool {
        self.agents.is_empty() && self.target.is_empty() && !self.auto
    }

    fn is_open_on_terminal(&self, out: &Output) -> bool {
        self.is_open() && has_a_person(out)
    }
}

/// Adds the user's choice to what the flags chose.
fn pick(context: &Context, flagged: Selection) -> Result<Selection> {
    let (agents, mut screen) = (agents::status(context)?, Screen::new());
    let is_suggested = |agent: &&AgentStatus| agent.detected && (!agent.ready || agent.hooks == Some(false));
    let suggested: Vec<_> = agents.iter().filter(is_suggested).map(|agent| agent.kind).collect();
    let suggested = if suggested.is_empty() { "none".into() } else { suggested.join(" ") };
    screen.heading("Which agents should get the Skills?");
    Menu(&agents).show(&mut screen);
    screen.dim("Give numbers or names, the path of another Skills folder, or `none`.");

    let mut preamble = screen.into_text();
    let mut selection = loop {
        let Some(answer) = ask(&format!("{preamble}Install for [{suggested}]: ")) else { return Ok(flagged) };
        match with_answer(context, flagged.clone(), &agents, if answer.is_empty() { &suggested } else { &answer }) {
            Ok(selection) => break selection,
            Err(error) => preamble = printable(&format!("{error}\n")),
        }
    };
    let outdated = selection.needing_force();
    if !selection.force && !outdated.is_empty() {
        let mut screen = Screen::new();
        let paths = outdated.iter().map(|path| path.display().to_string());
        screen.list("These are outdated, and may hold changes of yours", paths);
        selection.force = agrees(&(screen.into_text() + "Replace them, and keep a copy of each?"));
    }
    selection.hooks = agrees_to_hooks(context, &selection)?;
    Ok(selection)
}

fn agrees_to_hooks(context: &Context, selection: &Selection) -> Result<bool> {
    let (files, mut screen) = (selection.settings_to_change(context)?, Screen::new());
    if files.is_empty() {
        return Ok(selection.hooks);
    }
    screen.line("With hooks, an agent recalls what you know without being asked, and offers lessons.");
    screen.list("They and the MCP server go in", files.iter().map(|path| path.display()));
    Ok(agrees(&(screen.into_text() + "Add them? `lore agent uninstall` takes them out.")))
}

fn model_wanted(context: &Context) -> Option<String> {
    let offered = as_model::offered(context);
    let question = "\nAn agent can write pages and answers, with no key. What you ingest is then sent to it.";
    let answer = ask(&format!("{question}\nUse {}, or none [none]: ", offered.first().map(|_| offered.join(", "))?))?;
    let is_yes = matches!(&*answer.to_lowercase(), "y" | "yes");
    offered.into_iter().find(|agent| is_yes || agent.eq_ignore_ascii_case(&answer)).map(String::from)
}

fn with_answer(context: &Context, mut selection: Selection, menu: &[AgentStatus], answer: &str) -> Result<Selection> {
    // A path may have spaces, so it is the whole answer.
    if Path::new(answer).is_absolute() || answer.starts_with(['~', '.']) {
        return selection.add_folder(context, answer.as_ref()).map(|()| selection);
    }
    for word in answer.split([' ', ',', '，']).filter(|word| !matches!(*word, "" | "none" | "no" | "n")) {
        let numbered = word.parse::<usize>().ok().and_then(|number| menu.get(number.checked_sub(1)?));
        selection.add_agent(context, numbered.map_or(word, |agent| agent.kind))?;
    }
    Ok(selection)
}
