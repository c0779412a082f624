"""Steps that several tasks share, and that are no task of their own."""
