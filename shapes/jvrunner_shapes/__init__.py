"""Turtle: the vocabulary, the channel shapes and the declaration of each built-in processor."""
