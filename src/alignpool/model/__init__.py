"""The pools, resizes and RoI layers of ONNX and TFLite models: whether the block runs them, and how well."""
