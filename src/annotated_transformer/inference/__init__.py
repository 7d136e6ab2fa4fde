"""Using a trained model: search, model folders, scores, and recording attention."""
