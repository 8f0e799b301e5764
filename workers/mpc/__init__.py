"""The secure core: arrays and a channel in, arrays out."""
