//! SRT and WebVTT subtitles as whole sentences, each paragraph with the time at which it starts.

use lore_base::text::{is_cjk, one_line};

use crate::Converted;
use crate::markdown::Markdown;

/// A paragraph ends with the first sentence after it is this long, and anywhere after four times that.
const PARAGRAPH_BYTES: usize = 200;
/// A silence this long, after a sentence, ends one too.
const PAUSE_SECONDS: usize = 4;
const MAX_MINUTES: usize = 100 * 60;

fn seconds(time: &str) -> Option<usize> {
    let whole = time.split_whitespace().next()?.split([',', '.']).next()?;
    whole.split(':').try_fold(0usize, |seconds, part| seconds.checked_mul(60)?.checked_add(part.parse().ok()?))
}

fn is_tag(inside: &str) -> bool {
    let name = inside.trim_start_matches('/').split([' ', '.']).next().unwrap_or_default().to_lowercase();
    ["i", "b", "u", "s", "c", "v", "font", "lang", "ruby", "rt"].contains(&&*name)
        || name.contains(':') && seconds(&name).is_some()
}

/// Without its tags. One that names a voice becomes that name.
fn spoken(line: &str) -> String {
    let mut pieces = line.split('<');
    let first = pieces.next().unwrap_or_default().to_owned();
    let words = pieces.fold(first, |words, piece| match piece.split_once('>').filter(|(tag, _)| is_tag(tag)) {
        Some((tag, rest)) => {
            words
                + &tag
                    .split_once(' ')
                    .filter(|(kind, _)| kind.starts_with('v'))
                    .map_or(String::new(), |(_, name)| format!("{name}: "))
                + rest
        }
        None => words + "<" + piece,
    });
    let placed = words.strip_prefix("{\\").and_then(|rest| rest.split_once('}')).map_or(&*words, |(_, rest)| rest);
    one_line(&quick_xml::escape::unescape(&placed.replace("&nbsp;", " ")).map_or(placed.into(), String::from))
}

pub(crate) fn convert(text: &str) -> Result<Converted, String> {
    let (mut paragraphs, mut last_line, mut last_end) = (Vec::<(usize, String)>::new(), String::new(), 0);
    let mut lines: Vec<&str> = text.lines().collect();
    for at in 1..lines.len() {
        // A cue's number, whether or not a blank line is above it.
        if lines[at].contains("-->") && lines[at - 1].trim().parse::<u32>().is_ok() {
            lines[at - 1] = "";
        }
    }
    for cue in lines.split(|line| line.is_empty()).flat_map(|block| block.chunk_by(|_, next| !next.contains("-->"))) {
        let Some((start, end)) = cue[0].split_once("-->").and_then(|(start, end)| seconds(start).zip(seconds(end)))
        else {
            continue;
        };
        for (place, line) in cue[1..].iter().map(|line| spoken(line)).filter(|line| !line.is_empty()).enumerate() {
            // Captions that roll up give each line again with the next.
            if place == 0 && line == last_line && start <= last_end && cue.len() > 2 {
                continue;
            }
            let is_over = |words: &str| {
                let ends_a_sentence =
                    words.trim_end_matches(['"', '”', ')']).ends_with(['.', '?', '!', '。', '？', '！']);
                words.len() > 4 * PARAGRAPH_BYTES
                    || ends_a_sentence && (words.len() > PARAGRAPH_BYTES || start >= last_end + PAUSE_SECONDS)
            };
            match paragraphs.last_mut().filter(|(_, words)| place > 0 || !is_over(words)) {
                Some((_, words)) => {
                    words.extend([if words.ends_with(is_cjk) && line.starts_with(is_cjk) { "" } else { " " }, &line])
                }
                None => paragraphs.push((start, line.clone())),
            }
            last_line = line;
        }
        last_end = end;
    }
    if paragraphs.is_empty() {
        return Err("it has no subtitles in it".into());
    }
    let (mut out, mut minutes) = (Markdown::default(), 0);
    for (start, words) in paragraphs {
        while minutes <= (start / 60).min(MAX_MINUTES) {
            out.start_page();
            minutes += 1;
        }
        out.paragraph(&format!("({:02}:{:02}:{:02}) {words}", start / 3600, start / 60 % 60, start % 60));
    }
    Ok(out.finish())
}
