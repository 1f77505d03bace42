"""Sound speed profiles on board: NumPy in and out, no TensorFlow."""
