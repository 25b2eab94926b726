//! The words that flags take for the use cases' enums, which know nothing of `clap`.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use lore_app::add::ingest::CompilerChoice;
use lore_app::collect::Kind;
use lore_app::find::query::Fallback;
use lore_app::share::transfer::ExportFormat;

pub(super) fn compiler() -> impl TypedValueParser<Value = CompilerChoice> {
    one_of([
        (PossibleValue::new("extractive").help("Quotes the source, and needs no model"), CompilerChoice::Extractive),
        (PossibleValue::new("model").help("Calls the model that your settings name"), CompilerChoice::Model),
    ])
}

pub(super) fn export_format() -> impl TypedValueParser<Value = ExportFormat> {
    one_of([
        (PossibleValue::new("segment").help("Everything, in the form that `log import` reads"), ExportFormat::Segment),
        (PossibleValue::new("jsonl").help("One line of JSON for each transaction, for audits"), ExportFormat::Jsonl),
    ])
}

pub(super) fn fallback() -> impl TypedValueParser<Value = Fallback> {
    one_of([("auto".into(), Fallback::Auto), ("always".into(), Fallback::Always), ("never".into(), Fallback::Never)])
}

pub(super) fn source_kind() -> impl TypedValueParser<Value = Kind> {
    one_of(Kind::ALL.map(|kind| (kind.name().into(), kind)))
}

pub(super) fn document_format() -> impl TypedValueParser<Value = &'static lore_convert::Format> {
    one_of(lore_convert::FORMATS.each_ref().map(|format| (format.name().into(), format)))
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(PossibleValue, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(word, _)| word.clone())).try_map(move |given| {
        choices.iter().find(|(word, _)| word.matches(&given, false)).map(|(_, value)| *value).ok_or("it is no choice")
    })
}
