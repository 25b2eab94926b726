//! The names that users give git through lore, checked so that none is a credential or a flag.

use std::path::Path;

use lore_engine::{Error, Result};
use url::Url;

fn has_credentials(url: &Url) -> bool {
    url.password().is_some() || url.scheme().contains("http") && !(url.username().is_empty() && url.query().is_none())
}

/// It is never repeated in the error.
pub(crate) fn refuse_credentials(url: &str) -> Result<()> {
    let is_unreadable_login =
        || url.split_once("://").is_some_and(|(scheme, rest)| scheme.contains("http") && rest.contains('@'));
    match Url::parse(url).map_or_else(|_| is_unreadable_login(), |url| has_credentials(&url)) {
        true => Err(Error::invalid(
            "the remote's URL holds credentials, which git would store as plain text",
            "Leave them out, and use a git credential helper or SSH",
        )),
        false => Ok(()),
    }
}

pub(crate) fn without_credentials(url: &str) -> String {
    match (Url::parse(url), url.split_once("://").zip(url.rsplit_once('@'))) {
        (Ok(mut url), _) if has_credentials(&url) => {
            let _ = (url.set_password(None), url.set_username(""));
            url.set_query(None);
            url.into()
        }
        (Err(_), Some(((scheme, _), (_, place)))) => format!("{scheme}://{place}"),
        _ => url.into(),
    }
}

/// The URL to store. A folder is made absolute, since git will run in another.
pub(crate) fn checked_url(given: &str) -> Result<String> {
    let given = given.trim();
    refuse_credentials(given)?;
    if given.is_empty() || given.starts_with('-') || given.contains(char::is_control) {
        return Err(Error::invalid(
            "that is not the URL of a git remote",
            "Give one such as git@github.com:me/notes.git",
        ));
    }
    // As git tells them apart: a colon before any slash means a host.
    let is_remote = given.find(':').is_some_and(|colon| !given[..colon].contains(['/', '\\']));
    let absolute = std::path::absolute(Path::new(given)).ok().filter(|_| !is_remote);
    Ok(absolute.map_or(given.into(), |path| path.to_string_lossy().into()))
}

/// `what` is "remote" or "branch". The rules are those of `git check-ref-format`.
pub(crate) fn check_name(name: &str, what: &str) -> Result<()> {
    let is_bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let is_bad = name.starts_with('-')
        || name.ends_with('.')
        || name.split('/').any(is_bad_part)
        || ["..", "@{"].iter().any(|mark| name.contains(mark))
        || ["@", "HEAD"].contains(&name)
        || name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c));
    match is_bad {
        true => Err(Error::invalid(format!("git allows no {what} of that name"), "Use letters, digits and hyphens")),
        false => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_hidden_even_in_a_url_that_cannot_be_read() {
        for url in ["https://me:word@example.com/a.git", "https://me:pass/word@example.com/a.git"] {
            assert_eq!(without_credentials(url), "https://example.com/a.git");
        }
    }
}
