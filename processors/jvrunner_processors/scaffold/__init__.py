"""The command `new`, which makes a folder for a plugin."""
