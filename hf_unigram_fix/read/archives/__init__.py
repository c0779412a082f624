"""Reading a zip or tar archive as if it were the folder that it unpacks to.

The rest of the package enters at `members`. `entries` goes through an archive with the standard
library, and `links` follows the links.
"""
