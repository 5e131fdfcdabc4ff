"""From a model's layers to C: ready descriptors, the sizes of their buffers, and a self-test."""
