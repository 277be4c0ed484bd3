"""What `factor report` writes: its tables, its plots, and the page that holds them."""
