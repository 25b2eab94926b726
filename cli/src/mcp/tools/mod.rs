//! The tools. Each turns its arguments into a use case's request, and holds no rules.

mod compile;
mod keep;
mod read;
mod tend;

use super::tool::ToolEntry;

pub(super) fn all() -> Vec<ToolEntry> {
    vec![
        ToolEntry::of::<read::Context>(),
        ToolEntry::of::<read::Brief>(),
        ToolEntry::of::<read::Query>(),
        ToolEntry::of::<read::Search>(),
        ToolEntry::of::<read::Read>(),
        ToolEntry::of::<read::List>(),
        ToolEntry::of::<keep::Remember>(),
        ToolEntry::of::<keep::Ingest>(),
        ToolEntry::of::<keep::Refresh>(),
        ToolEntry::of::<keep::AddSource>(),
        ToolEntry::of::<compile::Prepare>(),
        ToolEntry::of::<compile::Submit>(),
        ToolEntry::of::<compile::Apply>(),
        ToolEntry::of::<tend::History>(),
        ToolEntry::of::<tend::WithdrawPreview>(),
        ToolEntry::of::<tend::Withdraw>(),
        ToolEntry::of::<tend::Undo>(),
        ToolEntry::of::<tend::Lint>(),
    ]
}
