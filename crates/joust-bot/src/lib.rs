//! Runs a competition from pull requests.

pub fn check_settings(_: &joust_engine::Config) -> joust_core::Result<()> {
    Ok(())
}
