//! Running a king on one's own work.
