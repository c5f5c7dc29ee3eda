"""Finding the patients whom the model fails, without being told where to look."""
