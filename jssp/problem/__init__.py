"""Shops, schedules and what is true of them, whoever does the scheduling."""
