//! Importing and exporting the formats of other tools.
