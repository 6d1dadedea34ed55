"""The recogniser: arrays in, values out."""
