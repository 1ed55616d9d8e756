//! A problem made of the user's own repository and issue.
