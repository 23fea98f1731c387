"""The parts of test_soak.py: a grid, the work for it, its faults, and the audit at the end."""
