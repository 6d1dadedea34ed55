"""Setting a unit up and examining it: init, install, doctor, keys and flashing."""
