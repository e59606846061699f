"""Readers of the hosts' own records. They give host-neutral facts."""
