"""Prompts, and text and boxes to and from a canvas."""
