@ The kernels that each tier has its own copy of: those that convert f16, and quantised products.
@
@ Only the later parts are assembled for VFPv4, so anywhere else its instructions fail to assemble.
@ No tier uses a fused multiply-add, which has no form that takes a scalar.

.set HAS_DOTPROD, 0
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

.set HAS_DOTPROD, 1
for_each_layout packed_product_kernel, dotprod
for_each_layout expand_kernel, dotprod
for_each_layout expanded_product_kernel, dotprod
.fpu neon
