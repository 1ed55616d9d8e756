//! The words from which assertions are made, in any language.

pub const COMPARISONS: [&str; 10] = ["==", "===", "!=", "!==", "<", "<=", ">", ">=", "in", "is"];
pub const CONNECTIVES: [&str; 4] = ["and", "or", "&&", "||"];

pub fn plain_name(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

pub fn is_named_expected(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.starts_with("want") || name.starts_with("expect") || name.ends_with("_expected")
}
