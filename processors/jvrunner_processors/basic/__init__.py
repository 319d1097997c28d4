"""Processors for messages of any kind."""
