"""Events, the decisions that emit them, and the store that keeps them."""
