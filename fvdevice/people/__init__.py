"""A person, what must hold among people, and who is admitted. Pure: no I/O and no clock."""
