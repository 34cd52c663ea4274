"""Lay out finished results as one offline page. Nothing here computes a statistic."""
