//! The file that a `--file` flag names.

use std::io::Read;
use std::path::Path;

use lore_app::collect;
use lore_engine::text::decode;
use lore_engine::{Code, Error, MAX_SOURCE_BYTES, Result};

/// Its name and its text. `-` is standard input, and a pipe will do, as from the shell's `<(…)`.
/// `what` it should hold is for messages, such as "a Change Set".
pub(super) fn read_file(file: &Path, what: &str, limit: usize) -> Result<(String, String)> {
    read_text(file, &format!("Give {what} in YAML or JSON"), limit)
}

/// Returns the name and the text of a file, or of standard input. `next_step` is for when there is none.
pub(super) fn read_text(file: &Path, next_step: &str, limit: usize) -> Result<(String, String)> {
    let (name, stream): (String, Box<dyn Read>) = match file == Path::new("-") {
        true => ("standard input".into(), Box::new(std::io::stdin())),
        false => {
            let opened = std::fs::File::open(file)
                .map_err(|error| Error { code: Code::InvalidArgument, ..collect::unreadable(file, &error) });
            (file.display().to_string(), Box::new(opened?))
        }
    };
    let bytes = collect::read_stream(stream, &name, 0, limit)?;
    match decode(&bytes).filter(|text| !text.trim().is_empty()) {
        Some(text) => Ok((name, text.into_owned())),
        None => Err(Error::invalid(format!("{name} is empty, or is not text"), next_step)),
    }
}

/// The words of an argument, which are those on standard input if it is `-`.
pub(super) fn given_text(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let (_, text) = read_text("-".as_ref(), "Pipe the text in, or give it in place of `-`", MAX_SOURCE_BYTES)?;
    Ok(text.trim_end().into())
}
