"""A live shop as its dispatcher believes it to be. Nothing here can reach the truth."""
