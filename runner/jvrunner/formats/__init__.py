"""The toolkit for reading: the bytes of a file become text, sheets and typed tables."""
