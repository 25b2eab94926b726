//! How a saved answer is told from any other page.

use super::FrontMatter;

pub const PAGE_TYPE: &str = "analysis";
/// The front-matter key that holds the whole question, and tells a saved answer from any other analysis.
pub const QUESTION: &str = "question";

/// Whether `text`, a page, is a saved answer.
pub fn is_saved(text: &str) -> bool {
    question_of(text).is_some()
}

pub fn question_of(text: &str) -> Option<String> {
    let front = FrontMatter::read(text).0;
    front.string(QUESTION).filter(|_| front.string("type").as_deref() == Some(PAGE_TYPE))
}
