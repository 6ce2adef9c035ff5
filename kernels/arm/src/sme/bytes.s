// The sum of four outer products of signed bytes, for skeleton.s.
//
// Its predicates would count bytes, so it takes them all: absent lanes were loaded as zeros.

.macro start_products
    ptrue   p4.b
.endm

.macro outer_product tile, tokens, rows, inputs, weights
    smopa   \tile\().s, p4/m, p4/m, \inputs\().b, \weights\().b
.endm
