"""From parameters to a result: read them, hold them against the schema, run one statement, write the answer."""
