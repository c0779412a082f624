"""Reading a zip or tar archive as if it were the folder that it unpacks to.

`members` has what the two kinds share, and is where the rest of the package enters. `tar_files`
and `zip_files` each go through one kind with the standard library, and `links` follows the links.
"""
