"""What a device can run on. Each has the methods of `alignpool.spec.backend.Backend`."""
