"""The methods that make schedules, behind `solve` and `evaluate`."""
