"""One module for each thing that a user does. The public faces call these and add no logic."""
