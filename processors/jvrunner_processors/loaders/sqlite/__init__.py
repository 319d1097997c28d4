"""jvm:SQLiteLoader."""
