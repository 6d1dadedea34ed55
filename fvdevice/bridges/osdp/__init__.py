"""The scanner as an OSDP card reader: matches become card reads, which a panel collects."""
