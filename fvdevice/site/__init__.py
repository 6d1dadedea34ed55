"""One directory of people for many doors, kept in a PostgreSQL that is trusted with nothing."""
