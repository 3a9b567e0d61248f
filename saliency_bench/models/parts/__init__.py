"""Building blocks that several models share: pretrained networks, ONNX, GIST and the SVM."""
