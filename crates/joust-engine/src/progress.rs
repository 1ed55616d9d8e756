//! How long work tells its caller how far it has come.

/// Hears about long work.
pub trait Progress: Sync {
    fn begin(&self, doing: &str, total: usize);
    fn advance(&self);
    fn end(&self);
    fn warn(&self, warning: &str);
}
