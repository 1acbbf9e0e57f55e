"""The client of `gate serve`. Only `settings` is cheap to import."""
