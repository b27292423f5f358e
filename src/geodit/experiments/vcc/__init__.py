"""VCC-DiffNet's tables and figures: its captions, its Table 5, its Figures 7 and 8, and its latency."""
