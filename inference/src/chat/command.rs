//! A model behind a command: the prompt on standard input, the reply on standard output, and no shell.

use std::process::Command;

use lore_base::child::{self, Ended};
use lore_base::text::decode;

use super::faults::{Fault, names_the_context_window};
use super::settings::Settings;
use super::{Completion, Failure, MAX_REPLY_BYTES, Prompt};

pub(super) fn run(words: &[String], prompt: &Prompt, settings: &Settings) -> Result<Completion, Fault> {
    // The command may start an agent, whose hooks would call us back.
    complete(child::command(&words[0]).args(&words[1..]).env("LORE_HOOKS", "off"), &transcript(prompt), settings)
}

pub(super) fn complete(command: &mut Command, input: &str, settings: &Settings) -> Result<Completion, Fault> {
    let program = settings.key.hidden_in_message(&command.get_program().to_string_lossy());
    let about = |what: String| format!("the model's command `{program}` {what}");
    let ended = child::run(command, input.as_bytes(), settings.timeout, MAX_REPLY_BYTES);
    match ended.map_err(|error| Fault::Final(Failure::Unusable(about(format!("cannot be run: {error}")))))? {
        Ended::Exited { success: true, stdout, .. } => {
            let text =
                decode(&stdout).map(String::from).ok_or_else(|| Failure::Failed(about("printed no text".into())));
            Ok(Completion { text, input_tokens: 0, output_tokens: 0 })
        }
        Ended::Exited { stdout, stderr, .. } => {
            let said = String::from_utf8_lossy(if stderr.trim_ascii().is_empty() { &stdout } else { &stderr });
            let last_line = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
            if names_the_context_window(last_line) {
                return Err(Fault::Final(Failure::TooLong));
            }
            Err(Fault::Costly(about(format!("failed: {}", settings.key.hidden_in_message(last_line)))))
        }
        Ended::TimedOut => Err(Fault::timed_out(&about(String::new()), settings.timeout)),
        Ended::PrintedTooMuch => Err(Fault::Final(Failure::Failed(about("printed more than 16 MiB".into())))),
    }
}

pub(super) fn transcript(prompt: &Prompt) -> String {
    let turns = prompt.messages().map(|(role, text)| match role {
        "assistant" => format!("<your_earlier_reply>\n{text}\n</your_earlier_reply>"),
        _ => text.to_owned(),
    });
    [prompt.instructions()].into_iter().chain(turns).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// Splits as a POSIX shell does, and expands nothing.
pub(super) fn split_words(line: &str) -> Result<Vec<String>, &'static str> {
    // A Windows path is full of backslashes that escape nothing.
    let line = if cfg!(windows) { line.replace('\\', "\\\\") } else { line.into() };
    let words = shlex::split(&line).ok_or("has a quote that is never closed")?;
    let is_operator = |word: &String| !word.is_empty() && word.chars().all(|c| "|<>;&".contains(c));
    if words.iter().any(is_operator) { Err("needs a shell, so put it in a script and name that") } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_as_in_a_shell_but_nothing_expands() {
        let words = split_words(r#"agent -p 'two "words"' '' "a b" '$HOME | x'"#).unwrap();
        assert_eq!(words, ["agent", "-p", "two \"words\"", "", "a b", "$HOME | x"]);
        assert!(split_words("agent 'open").is_err() && split_words("agent | tee log").is_err());
    }
}
