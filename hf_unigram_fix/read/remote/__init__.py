"""Finding and reading the files behind a URL.

- `listing` turns a URL into its files. Start reading there.
- `web_folders` and `storages` are the two kinds of place that it can list: a web server, and any
  file system of fsspec, such as the Hub or S3.
- `web` fetches one file over HTTP.
- `files` has `RemoteFile`, which is what the rest of the package sees. It checks that the bytes of
  a file add up to its size, and explains every failure without giving a credential away.
"""
