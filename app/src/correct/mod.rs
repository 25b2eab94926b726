//! Putting the wiki right, and taking things back.

mod contradictions;
pub mod garden;
pub mod purge;
pub mod restructure;
pub mod review;
pub mod synthesis;
mod twins;
pub mod undo;
pub mod withdraw;
