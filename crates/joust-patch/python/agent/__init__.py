"""The package that gitminer's agents import their interface from."""
