// The sum of two outer products of f16, in f32, for skeleton.s.
//
// Its predicates would count halves, so it takes them all: absent lanes were loaded as zeros.

.macro start_products
    ptrue   p4.h
.endm

.macro outer_product tile, tokens, rows, inputs, weights
    fmopa   \tile\().s, p4/m, p4/m, \inputs\().h, \weights\().h
.endm
