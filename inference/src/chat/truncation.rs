//! Some servers drop part of a prompt that is too long, and say nothing. Their own count of its tokens gives them away.

use lore_base::text::is_cjk;

use super::Prompt;

/// No window is smaller, so a lower count is of something else, such as what a cache lacked.
const MIN_WINDOW: u64 = 512;
/// A server keeps a few tokens of its window for itself.
const SLACK: u64 = 8;

pub(super) fn was_cut_short(prompt: &Prompt, counted: u64) -> bool {
    let texts = prompt.messages().map(|(_, text)| text);
    let at_least = fewest_tokens(&prompt.instructions()) + texts.map(fewest_tokens).sum::<u64>();
    // Windows are powers of two. A prompt that only happens to be that long costs one more call, for less.
    let fills_a_window = (counted.saturating_sub(SLACK))
        .checked_next_power_of_two()
        .is_some_and(|size| size <= counted.saturating_add(SLACK));
    counted >= MIN_WINDOW - SLACK && (counted < at_least || (fills_a_window && 2 * at_least > counted))
}

/// No tokenizer joins two words, and the best take about three Chinese characters at once.
fn fewest_tokens(text: &str) -> u64 {
    let words = text.split(|c: char| !c.is_alphanumeric() || is_cjk(c)).filter(|word| !word.is_empty()).count();
    (words * 9 / 10 + text.chars().filter(|c| is_cjk(*c)).count() / 3) as u64
}
