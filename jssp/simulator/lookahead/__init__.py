"""Rollouts: how a shop would go on if simple rules took over."""
