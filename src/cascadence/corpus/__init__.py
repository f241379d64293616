"""The validated, immutable events and follows, whole or in partitions."""
