"""Sessions: what was asked for, decided and produced."""
