"""What every trainer shares: `settings.Settings`, and the `run.Run` that it drives."""
