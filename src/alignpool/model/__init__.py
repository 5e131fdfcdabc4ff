"""The RoiAlign and pooling layers of ONNX and TFLite models: whether the block runs them, how exactly and how fast."""
