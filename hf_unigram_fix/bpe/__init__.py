"""The mathematics of BPE: merging, and the proof that a merge list is exact. It knows no files."""
