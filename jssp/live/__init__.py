"""The live shop: orders keep arriving, durations are guesses, and machines break."""
