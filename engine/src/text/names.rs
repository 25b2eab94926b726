//! Names and paths that mean the same on every system.

use unicode_normalization::UnicodeNormalization;

use super::{one_line, shorten};

pub(crate) const MAX_PATH_BYTES: usize = 240;
pub(crate) const MAX_PATH_DEPTH: usize = 16;
const MAX_SLUG_BYTES: usize = 80;

/// The form in which two names are compared: NFC, with case fully folded.
pub fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    caseless::default_case_fold_str(&name.nfd().collect::<String>()).nfc().collect()
}

/// What a name shares with its other spellings: no letter case, no gaps between words, and no English plural.
pub fn likeness(name: &str) -> String {
    let words: Vec<&str> =
        name.split(|c: char| c.is_whitespace() || "-_".contains(c)).filter(|word| !word.is_empty()).collect();
    let Some((last, first)) = words.split_last() else { return name.into() };
    let mut word = fold(last);
    let is_plural = match last.as_bytes() {
        [.., b'A'..=b'Z', b'A'..=b'Z', b's'] => true,
        // `HTTPS` is not more than one `HTTP`.
        [.., b'S'] if last.len() <= 5 => false,
        _ => word.len() > 3 && !["ss", "us", "is", "ias", "https", "news"].iter().any(|end| word.ends_with(end)),
    };
    if is_plural && word.ends_with('s') {
        word.pop();
    }
    // `boxes` and `caches`, or `policies` and `cookies`, lose different endings, so both forms lose the longer.
    if word.len() > 3 && ["xe", "che", "she", "sse", "use", "iase"].iter().any(|end| word.ends_with(end)) {
        word.pop();
    } else if let Some(stem) = word.strip_suffix("ie").filter(|stem| stem.len() > 2) {
        word = format!("{stem}y");
    }
    fold(&first.concat()) + &word
}

/// A readable file stem for `title`, legal on Windows, with letters of every script kept.
pub fn slug(title: &str) -> String {
    let mut spelled = String::new();
    for c in title.nfc().flat_map(char::to_lowercase) {
        match c {
            '+' => spelled.push_str(" plus "),
            '#' if spelled.ends_with(char::is_alphanumeric) => spelled.push_str(" sharp "),
            '\'' | '’' => {}
            c if c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c) => spelled.push(c),
            '\u{1f300}'..='\u{1faff}' => spelled.push(c),
            _ => spelled.push(' '),
        }
    }
    let joined = one_line(&spelled).replace(' ', "-");
    let slug = joined[..joined.floor_char_boundary(MAX_SLUG_BYTES)].trim_end_matches('-');
    match slug {
        "" => "page".into(),
        _ if is_device(slug) || is_generated(&format!("{slug}.md")) => format!("{slug}-page"),
        _ => slug.into(),
    }
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folder of `path`, and then each folder above that.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder(path)), |folder| folder.rsplit_once('/').map(|(parent, _)| parent))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn is_markdown(path: &str) -> bool {
    without_extension(path).len() < path.len()
}

/// `path` without a final `.md` in any letter case.
pub fn without_extension(path: &str) -> &str {
    match path.split_at_checked(path.len().saturating_sub(3)) {
        Some((rest, extension)) if extension.eq_ignore_ascii_case(".md") => rest,
        _ => path,
    }
}

pub fn stem(path: &str) -> &str {
    without_extension(file_name(path))
}

/// `path` with `-number` before its extension, whatever that is.
pub fn numbered(path: &str, number: usize) -> String {
    let name = file_name(path);
    let (start, extension) = path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot));
    format!("{start}-{number}{extension}")
}

/// The way from `folder` to `path`.
pub fn relative(folder: &str, path: &str) -> String {
    let shared = folder.split('/').zip(self::folder(path).split('/')).take_while(|(a, b)| a == b).count();
    let up = folder.split('/').skip(shared).map(|_| "..");
    up.chain(path.split('/').skip(shared)).collect::<Vec<_>>().join("/")
}

/// `path` as a Markdown link's destination. Letters of every script stay readable.
pub fn as_destination(path: &str) -> String {
    let is_special = |c: char| !c.is_alphanumeric() && (c.is_ascii_control() || " %#?()<>:|\\&".contains(c));
    let mut destination = String::with_capacity(path.len());
    path.chars()
        .for_each(|c| if is_special(c) { destination += &format!("%{:02X}", c as u8) } else { destination.push(c) });
    destination
}

/// Whether files with this extension are written for people to read, so that it adds nothing to their names.
pub fn is_prose(extension: &str) -> bool {
    "md markdown mdx txt text rst adoc asciidoc org pdf docx odt rtf epub html htm mhtml mht eml ipynb pptx odp srt vtt"
        .split(' ')
        .any(|prose| extension.eq_ignore_ascii_case(prose))
}

/// Whether the name is one that the indexes and the change log keep for themselves.
pub fn is_generated(path: &str) -> bool {
    ["index.md", "log.md"].iter().any(|name| file_name(path).eq_ignore_ascii_case(name))
}

/// Whether `path` names something inside `wiki/`, and not in a dot folder. Every system gives the same answer.
pub fn stays_in_wiki(path: &str) -> bool {
    let plain = |part: &str| !(part.is_empty() || part.starts_with('.') || part.contains('\0'));
    path.strip_prefix("wiki/").is_some_and(|rest| rest.split('/').all(plain))
}

/// Why a command may not make a page at `path`, if it may not.
pub fn check_new_page_path(path: &str) -> Result<(), String> {
    let illegal = |part: &str| {
        part.contains(|c: char| c.is_control() || "<>:\"\\|?*".contains(c))
            || part.ends_with(['.', ' '])
            || is_device(part.split('.').next().unwrap_or(part))
    };
    let problem = if !stays_in_wiki(path) {
        "is not inside wiki/ (no part may be empty or start with a dot)".into()
    } else if !path.ends_with(".md") {
        "does not end in .md".into()
    } else if path.split('/').any(is_generated) {
        "uses a name that is reserved for generated files".into()
    } else if path.split('/').any(illegal) {
        "is not a legal file name on Windows".into()
    } else if !unicode_normalization::is_nfc(path) {
        "is not in Unicode form NFC".into()
    } else if path.len() > MAX_PATH_BYTES || path.split('/').count() > MAX_PATH_DEPTH {
        format!("is longer than {MAX_PATH_BYTES} bytes or deeper than {MAX_PATH_DEPTH} levels")
    } else {
        return Ok(());
    };
    Err(format!("the path `{}` {problem}; use one like wiki/pages/my-page.md", shorten(&one_line(path), 80)))
}

/// One part of a path, changed as little as makes it legal everywhere.
pub fn portable(part: &str) -> String {
    const MAX_STEM_BYTES: usize = 180;
    let legal: String = part.nfc().map(|c| if c.is_control() || "<>:\"\\|?*".contains(c) { '-' } else { c }).collect();
    let legal = legal.trim_end_matches(['.', ' ']);
    let (stem, extension) =
        legal.split_at(legal.rfind('.').filter(|dot| legal.len() - dot <= 16).unwrap_or(legal.len()));
    match stem.split_at(stem.find('.').unwrap_or(stem.len())) {
        (first, rest) if first.is_empty() || is_device(first) => format!("{first}_{rest}{extension}"),
        _ => format!("{}{extension}", &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)]),
    }
}

fn is_device(stem: &str) -> bool {
    let stem = stem.trim_end().to_ascii_lowercase();
    let numbered =
        |port| stem.strip_prefix(port).is_some_and(|n| n.chars().count() == 1 && "0123456789¹²³".contains(n));
    ["con", "prn", "aux", "nul"].contains(&stem.as_str()) || numbered("com") || numbered("lpt")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_readable_and_portable() {
        let expected = [
            ("缓存策略", "缓存策略"),
            ("한글 메모", "한글-메모"),
            ("🦀", "🦀"),
            ("C++", "c-plus-plus"),
            ("C#", "c-sharp"),
            ("AUX", "aux-page"),
            ("Index", "index-page"),
            ("Why: a/b?", "why-a-b"),
            ("Cafe\u{301}", "café"),
            ("???", "page"),
        ];
        for (title, stem) in expected {
            assert_eq!(slug(title), stem);
            assert_eq!(check_new_page_path(&format!("wiki/{stem}.md")), Ok(()));
        }
    }

    #[test]
    fn spellings_of_one_name_are_alike_and_other_names_are_not() {
        let pairs = |list: &'static str| list.split(", ").filter_map(|pair| pair.split_once('='));
        let alike =
            "Retry policy=retry-POLICIES, API=APIs, alias=Aliases, cache=caches, cookie=cookies, status=statuses";
        pairs(alike).for_each(|(a, b)| assert_eq!(likeness(a), likeness(b)));
        let apart = "HTTP=HTTPS, http=https, C=C++, .NET=net, pip=pipes, RFC 9110=RFC 9111";
        pairs(apart).for_each(|(a, b)| assert_ne!(likeness(a), likeness(b)));
    }

    #[test]
    fn paths_that_leave_the_wiki_or_break_elsewhere_are_refused() {
        let bad = [
            "wiki/../lore.yaml",
            "/etc/a.md",
            "wiki//a.md",
            "raw/a.md",
            "wiki/.git/a.md",
            "wiki/a\\..\\b.md",
            "wiki/nul.md",
            "wiki/a?.md",
            "wiki/x/INDEX.md",
            "wiki/log.md/a.md",
            "wiki/a.txt",
            "wiki/dir./a.md",
        ];
        for path in bad {
            assert!(check_new_page_path(path).is_err(), "{path}");
        }
    }
}
