"""Kept roads drawn for a scale: merged, collapsed, joined and simplified."""
