"""Ways to put a large load on one site."""
