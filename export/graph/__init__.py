"""A model's trace, recorded and written as ONNX or TFLite."""
