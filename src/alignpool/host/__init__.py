"""The host: from a checked call to descriptors, and back to an array."""
