"""Bash itself: its grammar and its expansions. Nothing here knows a program or a rule."""
