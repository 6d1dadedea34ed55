"""People and their fingers, the audit log, backups, and the directory that a site shares."""
