// The outer product of f32, for skeleton.s.

.macro start_products
.endm

.macro outer_product tile, tokens, rows, inputs, weights
    fmopa   \tile\().s, \tokens/m, \rows/m, \inputs\().s, \weights\().s
.endm
