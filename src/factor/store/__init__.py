"""The SQLite store: every call, and the runs made of them."""
