"""The jobs on whole tokenizers. Each is a public function, and a command wraps it."""
