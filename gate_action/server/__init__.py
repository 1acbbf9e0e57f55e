"""`gate serve`: keeps runs, and says who made them. Needs the `server` extra."""
