@ The kernels that each tier has its own copy of: those that convert f16.
@
@ Only the last part is assembled for VFPv4, so anywhere else its instructions fail to assemble.
@ Neither tier uses a fused multiply-add, which has no form that takes a scalar.

for_each_layout expanded_product_kernel, base

.macro tier_kernels tier
    for_each_layout packed_product_kernel, \tier
    for_each_layout expand_kernel, \tier
    widen_kernel    widen_f16_\tier, f16
    narrow_kernel   narrow_\tier
.endm

.set HAS_VFPV4, 0
tier_kernels base

.fpu neon-vfpv4
.set HAS_VFPV4, 1
tier_kernels vfpv4
float_product_kernel f16_by_one_vfpv4, f16, 1
float_product_kernel f16_by_two_vfpv4, f16, 2
.fpu neon
