"""jvm:PostgresLoader."""
