# Symbols at known offsets from `around`.
	.text
	.globl around, take, __lib_take
	.type around, @function
around:	.skip 16
	.type inside, @function
inside:	.skip 16
	.size inside, 16
	.skip 16
	.size around, 48
	# 48: a gap that belongs to nobody
	.skip 16
	# 64: aliases
	.irp name, __GI___lib_take, __lib_take, take, t
	.type \name, @function
	.size \name, 16
\name:
	.endr
	.skip 16
	# 80: no size
	.type unsized, @function
unsized:
	.skip 16
	# 96: a clone
	.type work.isra.0.cold, @function
work.isra.0.cold:
	.skip 16
	.size work.isra.0.cold, 16
	.section .note.GNU-stack, "", @progbits
