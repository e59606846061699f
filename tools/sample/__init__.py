"""A made-up history for the demo."""
