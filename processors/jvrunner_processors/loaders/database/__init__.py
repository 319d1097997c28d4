"""What the loaders of databases share. Rows wait outside the database, and go in under its lock at the commit."""
