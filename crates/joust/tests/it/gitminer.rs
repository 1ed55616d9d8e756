//! gitminer's commands and its preset.
