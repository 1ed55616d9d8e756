//! A gitminer board, which takes commitments.
