"""Draws and renders results; computes nothing."""
