"""Array, thread and compiler plumbing that the maths stands on."""
