//! Where a page's words came from, what may be wrong with them, and what a transaction did to them.

mod blame;
mod changes;
mod cited;
mod imported;
mod overruled;
mod review;

pub use blame::{Blame, blame, heir_of};
pub use changes::{PageChange, changes_of, unified_diff};
pub use cited::{CitedText, answering_blocks, page_of_source};
pub use imported::came_with_import;
pub use overruled::overruled_by;
pub use review::{Flag, Reason, all_flags, doubt_about, doubt_about_blocks, flags_of, resolve};
