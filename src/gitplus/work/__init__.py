"""Sessions and tasks: what was wanted, asked for, decided and produced."""
