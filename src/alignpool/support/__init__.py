"""Plumbing that the simulator, the builds and the commands share."""
