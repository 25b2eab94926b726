//! The kinds of transaction and the types of page. Each is stored as a word, and a word that is not known is kept.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $word:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum $name {
            $($(#[$note])* $variant,)*
            Other(String),
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                }
            }
        }

        impl From<String> for $name {
            fn from(word: String) -> Self {
                match word.as_str() {
                    $($word => Self::$variant,)*
                    _ => Self::Other(word),
                }
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.as_str().into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.as_str().fmt(formatter)
            }
        }
    )*};
}

words! {
    /// What wrote a transaction. A newer release may write others.
    TransactionKind {
        Init = "init",
        Source = "source",
        Tombstone = "tombstone",
        Restore = "restore",
        Withdraw = "withdraw",
        Assign = "assign",
        Compile = "compile",
        Ingest = "ingest",
        Weave = "weave",
        Remember = "remember",
        Import = "import",
        Edit = "edit",
        Rename = "rename",
        MergePages = "merge_pages",
        Delete = "delete",
        /// It settles the pages that two writers changed apart.
        Merge = "merge",
        Relink = "relink",
        Review = "review",
        Ask = "ask",
        Lint = "lint",
        Grow = "grow",
        Tidy = "tidy",
        Undo = "undo",
        Rollback = "rollback",
        Purge = "purge",
        Migrate = "migrate",
        Recover = "recover",
        /// This one and those below it are in the device log.
        Prepare = "prepare",
        Submit = "submit",
        Conflict = "conflict",
        Cancel = "cancel",
        Bind = "bind",
        Follow = "follow",
        Inbox = "inbox",
        Recall = "recall",
    }

    /// The `type` in a page's front matter. People may write any other.
    PageType {
        Concept = "concept",
        Entity = "entity",
        Decision = "decision",
        Playbook = "playbook",
        Pattern = "pattern",
        Synthesis = "synthesis",
        Source = "source",
        Topic = "topic",
        Analysis = "analysis",
        /// A page that names no type is listed as this.
        Note = "note",
    }
}
