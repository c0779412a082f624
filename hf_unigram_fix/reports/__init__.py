"""What the tasks return, and how each result is shown: as text, as JSON or as an HTML page.

Nothing here measures anything. The fields of the results are public, since they are the keys of
the commands' JSON, and since users pickle the results.
"""
