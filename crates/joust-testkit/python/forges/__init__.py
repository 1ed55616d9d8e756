"""Forges on loopback and an arena on them, for the bot's tests and its benchmark."""
