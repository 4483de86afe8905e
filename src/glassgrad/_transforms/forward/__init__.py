"""Forward mode: an interceptor for each level, which gives each result of an op its tangent."""
