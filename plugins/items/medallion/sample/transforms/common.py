"""Helpers that hooks, checks and steps share. Their tests go in ../tests."""
