"""The readers of Parquet and Arrow files, whose batches of rows both go through `batches`.

pyarrow is optional and slow to import. So it is imported when a file is read, and passed on to the
functions here as `arrow`.
"""
