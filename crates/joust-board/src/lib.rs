//! The pages and the REST API.

pub fn check_settings(_: &joust_engine::Config) -> joust_core::Result<()> {
    Ok(())
}
