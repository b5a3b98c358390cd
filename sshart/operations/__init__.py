"""One module a job: gather the evidence, ask `trust`, apply the edits."""
