"""The built-in processors, a sub-package per family. They use only the public plugin API."""
