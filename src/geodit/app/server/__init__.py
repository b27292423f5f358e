"""The page and the HTTP API of ``geodit serve``."""
