"""Builds, reports and export."""
