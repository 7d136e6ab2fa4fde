"""The `grade` command: whose work is which, a safe place to run it, and the table of marks."""
