"""Tables of events, follows and accounts: finding their columns and reading their values."""
