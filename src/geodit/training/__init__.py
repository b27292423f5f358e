"""Recipes, stages and the feature cache."""
