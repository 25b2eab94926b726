//! Questions for the user. An answer is a whole line, so that a pipe can give it too.

use std::io::{self, IsTerminal};

use super::output::{Output, print};

pub(super) fn has_a_person(out: &Output) -> bool {
    !out.json && io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Returns `None` at the end of the input, which is no consent.
pub(super) fn ask(question: &str) -> Option<String> {
    let mut answer = String::new();
    let bytes = print(question).and_then(|()| io::stdin().read_line(&mut answer)).unwrap_or(0);
    // Only a terminal echoes the line's end.
    if bytes == 0 || !io::stdin().is_terminal() {
        let _ = print("\n");
    }
    (bytes > 0).then(|| answer.trim().to_owned())
}

pub(super) fn agrees(question: &str) -> bool {
    ask(&format!("{question} [y/N] ")).is_some_and(|answer| matches!(answer.to_lowercase().as_str(), "y" | "yes"))
}
