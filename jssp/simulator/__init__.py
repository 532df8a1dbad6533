"""The one simulator under every environment, rule and decoder."""
