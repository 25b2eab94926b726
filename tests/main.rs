//! One integration binary, so that the tests link once.
