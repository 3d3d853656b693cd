"""Published weights, weightless graphs, and running them on ONNX Runtime."""
