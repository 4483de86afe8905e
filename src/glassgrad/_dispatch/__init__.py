"""From a call of an op to its result: interceptors, promotion, forms and writes."""
