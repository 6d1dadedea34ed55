"""Programs that carry what the daemon says to a screen or a panel. They are plain clients."""
