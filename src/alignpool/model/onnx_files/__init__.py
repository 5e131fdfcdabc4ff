"""ONNX models: their graphs, the layers in them, and a run in onnxruntime."""
