"""The atlas and the training profiles, made into a seasonal mean and EOFs per cell."""
