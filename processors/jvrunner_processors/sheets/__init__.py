"""Processors of sheets: cells of text, with no header or types yet."""
