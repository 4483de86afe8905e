"""Every blocking constant of the matrix product."""

from glassgrad._kernels.builder.linker import IS_ARM, REGISTER_BYTES

CACHE_LINE = 64

# A tile of the result stays in registers. The widest takes 24 of 32, or 12 of 16.
PANEL_VECTORS = 4 if REGISTER_BYTES == 64 or IS_ARM else 2
PANEL_BYTES = PANEL_VECTORS * REGISTER_BYTES
WIDE_TILE_ROWS = 6
NARROW_TILE_ROWS = 8
SHORT_TILE_ROWS = 4

# The most rows in one packed panel of B.
DEPTH = 256
# The block of A that is multiplied by each panel in turn, and so should stay in the L2 cache.
ROW_BLOCK_BYTES = 256 << 10
MOST_BLOCK_ROWS = 1024
# A is packed too, if it is transposed or its rows share cache sets, and so many panels read it.
PACK_TRANSPOSED_PANELS = 3
PACK_CONFLICTING_PANELS = 8
CONFLICTING_STEP = 4096

# B is read where it is if A has at most this many rows.
IN_PLACE_ROWS = 12
# The same with these many, if B's rows are at most this far apart.
CLOSE_ROWS, IN_PLACE_STEP = 64, 512
# With so few rows the time goes to reading B. Hardware prefetch follows this many rows at once.
STREAMS = 32
# With at most this many rows or columns, and both operands dense along the sum, take dot products.
DOT_SIDE = 4
DOT_DEPTH = 32

# Cache lines of the next panel's source that are prefetched on each turn of the tile's loop.
FETCH_LINES = 2
# In sharing a product among threads: the cost of reading an element of A, and of packing one of B,
# in units of one vector multiply-add.
READ_COST = 1
PACK_COST = 2
# Threads share the sum of a result of at most this size. One thread then adds up their results,
# so the sum must be this long for each thread, times the number of threads.
MOST_PARTIAL_BYTES, PARTIAL_DEPTH = 64 << 10, 64

# The multiply-adds that are worth another thread.
GRAIN = 1 << 18
# A thinner product than this takes as long: its time goes to reading the other operand.
THINNEST = 8
# So does one whose rows fill under two vectors, or whose sum is shorter than storing its result.
NARROWEST, SHALLOWEST = REGISTER_BYTES // 2, max(3 * REGISTER_BYTES // 8, THINNEST)

# Attention takes this many queries at a time. Fewer skip more of a causal mask's hidden half.
QUERIES = 32
