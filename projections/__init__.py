"""Read models. Each can be thrown away and rebuilt from the log."""
