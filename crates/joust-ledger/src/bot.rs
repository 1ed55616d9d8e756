//! What the bot keeps.
