"""Mixed precision: an interceptor that casts the operands of some ops."""
