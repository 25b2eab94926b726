//! A mail, a mailbox, or a page that a browser saved as MHTML.

use lore_base::text::decode;
use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{Address, Message, MessageParser, MimeHeaders, PartType};

use crate::markdown::Markdown;
use crate::{Converted, Format, html};

/// Of mails that are attached to mails.
const MAX_DEPTH: usize = 8;

pub(crate) fn is_shown_by(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_lowercase();
    let is_field = |line: &str| line.split_once(": ").is_some_and(|(name, _)| !name.contains(' '));
    let opens_one = start.lines().next().is_some_and(|line| is_field(line) || line.starts_with("from "));
    opens_one
        && start
            .lines()
            .take_while(|line| !line.is_empty())
            .any(|line| line.starts_with("mime-version:") || line.starts_with("message-id:"))
}

#[derive(Default)]
struct Reader {
    out: Markdown,
    pictures: usize,
}

pub(crate) fn convert(bytes: &[u8]) -> Result<Converted, String> {
    let (parser, mut reader) = (MessageParser::default(), Reader::default());
    if bytes.starts_with(b"From ") {
        reader.out.heading(1, "Mailbox");
        for (number, entry) in (1..).zip(MessageIterator::new(bytes).flatten()) {
            let read = parser
                .parse(entry.contents())
                .ok_or("it is not a mail".into())
                .and_then(|mail| reader.message(&mail, 2));
            read.unwrap_or_else(|cause| reader.out.gap(format!("its mail number {number} cannot be read: {cause}")));
        }
    } else {
        let message = parser.parse(bytes).ok_or("it is not a mail that can be read")?;
        let is_a_page =
            message.to().is_none() && message.content_type().and_then(|kind| kind.subtype()) == Some("related");
        if let Some(page) = message.body_html(0).filter(|_| is_a_page) {
            return html::convert(&page);
        }
        if let Some(date) = message.date() {
            reader.out.block(&format!("---\ndate: {}\n---", &date.to_rfc3339()[..10]));
        }
        reader.message(&message, 1)?;
    }
    let mut converted = reader.out.finish();
    converted.leave_out_pictures(reader.pictures);
    Ok(converted)
}

fn people(addresses: &Address) -> String {
    let one = |address: &mail_parser::Addr| match (address.name(), address.address()) {
        (Some(name), Some(address)) => format!("{name} ({address})"),
        (name, address) => name.or(address).unwrap_or_default().into(),
    };
    addresses.iter().map(one).collect::<Vec<_>>().join(", ")
}

impl Reader {
    fn message(&mut self, message: &Message, level: usize) -> Result<(), String> {
        let time = message.date().map(|date| date.to_rfc3339()[..16].replace('T', " "));
        let subject = message.subject().filter(|subject| !subject.trim().is_empty()).unwrap_or("No subject");
        // A heading that ends in a time dates what is under it.
        self.out.heading(
            level,
            &time.as_ref().filter(|_| level > 1).map_or(subject.into(), |time| format!("{subject}, {time}")),
        );
        let fields = [
            ("From", message.from().map(people)),
            ("To", message.to().map(people)),
            ("Cc", message.cc().map(people)),
            ("Date", time),
        ];
        let fields: Vec<_> =
            fields.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect();
        self.out.paragraph(&fields.join("; "));
        // Where a mail has both kinds, its HTML has the tables, and its plain text may be only a pointer to that.
        for part in message.html_bodies() {
            match &part.body {
                PartType::Html(page) => self.out.part(html::whole(page)?),
                PartType::Text(text) => {
                    self.plain(text, part.content_type().and_then(|kind| kind.attribute("format")) == Some("flowed"))
                }
                _ => {}
            }
        }
        for part in message.attachments() {
            let name = part.attachment_name().unwrap_or("with no name");
            let format = Format::of(part.contents(), &name.rsplit('.').next().unwrap_or_default().to_lowercase());
            let text = || match &part.body {
                PartType::Text(text) | PartType::Html(text)
                    if part.content_type().is_some_and(|kind| kind.has_attribute("charset")) =>
                {
                    Some(text.clone())
                }
                _ => decode(part.contents()),
            };
            match (&part.body, format.filter(|format| format.name() != "eml")) {
                (PartType::Message(inner), _) if level < MAX_DEPTH => self.message(inner, level + 1)?,
                _ if part.content_type().is_some_and(|kind| kind.ctype() == "image") => self.pictures += 1,
                (_, Some(format)) => {
                    let text = format.is_text().then(text).flatten();
                    match format.read(text.as_ref().map_or(part.contents(), |text| text.as_bytes())) {
                        Ok(mut attached) => {
                            attached.gaps.iter_mut().for_each(|gap| *gap = format!("in its attachment {name}, {gap}"));
                            self.attachment(name, level).part(attached)
                        }
                        Err(cause) => self.out.gap(format!("its attachment {name} cannot be read: {cause}")),
                    }
                }
                _ => match text() {
                    Some(text) => self.attachment(name, level).code("", &text),
                    None => self.out.gap(format!("its attachment {name} is of a kind that is not read")),
                },
            }
        }
        Ok(())
    }

    fn attachment(&mut self, name: &str, level: usize) -> &mut Markdown {
        self.out.heading(level + 1, &format!("Attachment {name}"));
        &mut self.out
    }

    /// In flowed text, a line that ends in a space goes on in the next.
    fn plain(&mut self, text: &str, is_flowed: bool) {
        let text = text.replace("\r\n", "\n");
        let text = if is_flowed { text.replace(" \n", " ") } else { text };
        let line = |line: &str| {
            if line.starts_with(['#', '`', '~', '=', '<']) || line.starts_with("--") {
                format!("\\{line}\n")
            } else {
                format!("{line}\n")
            }
        };
        self.out.block(&text.lines().map(line).collect::<String>());
    }
}
