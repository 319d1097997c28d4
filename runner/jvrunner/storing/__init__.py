"""The toolkit for loaders of tables. Importing its modules imports pyarrow."""
