//! Examples in each command's help, and shell completions.

use clap::Command;
use clap::builder::styling::Style;

const EXAMPLES: &str = include_str!("examples.txt");
const HEADING: Style = Style::new().bold().underline();

/// Gives every command under `command`, which is typed as `path`, the examples that start with its words.
pub(super) fn with_examples(command: Command, path: &str) -> Command {
    command.mut_subcommands(|inner| {
        if inner.get_name() == "help" {
            return inner;
        }
        let path = format!("{path} {}", inner.get_name());
        let is_of_it =
            |line: &&str| line.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        let examples: String = EXAMPLES.lines().filter(is_of_it).map(|line| format!("\n  {line}")).collect();
        with_examples(inner.after_help(format!("{HEADING}Examples:{HEADING:#}{examples}")), &path)
    })
}

pub(super) fn completions(shell: clap_complete::Shell, mut command: Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "lore", &mut script);
    String::from_utf8_lossy(&script).into()
}
