"""Writing a trained model as TFLite files and as a SavedModel."""
