"""Several machines on one database. On SQLite there is one, and everything is here."""
